/* The matrix product of the C back end. It is built once for each -Dreal=float or double.
 *
 * Three sizes of piece each suit one level of memory:
 *   a tile of the result, whose sums stay in registers;
 *   a panel of b, which is packed so that the tile reads it in order from the cache;
 *   a block of the result, whose sums wait in the cache for the next panels.
 * The caller's `finish` gets each strip of tiles as soon as it is complete, and adds the bias,
 * applies the activation or updates the weights.
 *
 * Each thread takes some rows or columns of the result. An entry is summed by one thread in a fixed order,
 * so no sum depends on the thread count.
 */
#include <string.h>

/* A tile is two vectors wide, and as high as the registers allow: there are 32 of them, or 16. */
#if defined __AVX512F__
enum { VECTOR_BYTES = 64, TILE_ROWS = 8 };
#elif defined __AVX__
enum { VECTOR_BYTES = 32, TILE_ROWS = 6 };
#elif defined __aarch64__
enum { VECTOR_BYTES = 16, TILE_ROWS = 8 };
#else
enum { VECTOR_BYTES = 16, TILE_ROWS = 6 };
#endif

enum {
  LANES = VECTOR_BYTES / sizeof(real),
  TILE_COLUMNS = 2 * LANES,
  BLOCK_ROWS = 264,
  BLOCK_COLUMNS = 1024 / sizeof(real),
  MOST_TERMS = 1024,
  PACKED = 280 * BLOCK_COLUMNS, /* entries in all the panels of a block */
  TERMS_A_THREAD = 1 << 19,     /* with less to do, a thread is not worth waking */
  TERMS_TO_FINISH = 32          /* finishing an entry takes about as long as so many terms */
};

typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef vector unaligned __attribute__((aligned(sizeof(real))));
typedef void finisher(void **context, const real *sums, long width, long top, long bottom,
                      long left, long right);

/* Rows and terms may each span several axes, as the windows of a convolution do. Axes are given as
 * length, stride, length, stride, ..., 0, with the fastest first. */
typedef const long *axes;

static long least(long a, long b) { return a < b ? a : b; }
static long pieces(long length, long piece) { return (length + piece - 1) / piece; }
static long count(axes along) { return *along ? *along * count(along + 2) : 1; }

static long offset(axes along, long index) {
  return index ? index % along[0] * along[1] + offset(along + 2, index / along[0]) : 0;
}

static void list_offsets(long *offsets, axes along, long first, long number) {
  for (long done = 0; done < number;) {
    long start = offset(along, first + done);
    long run = least(number - done, along[0] - (first + done) % along[0]);
    for (long i = 0; i < run; i++) offsets[done++] = start + i * along[1];
  }
}

/* Copy `width` columns of b into panels as wide as a tile, filling the last one with zeros. */
static void pack(real *restrict panels, const real *b, const long *terms, long depth, long width,
                 long stride) {
  long whole = stride == 1 ? width - width % TILE_COLUMNS : 0;
  for (long k = 0; k < depth; k++) {
    const real *later = b + terms[least(k + 8, depth - 1)]; /* too far off for the CPU to guess */
    for (long j = 0; j < whole; j += TILE_COLUMNS) {
      __builtin_prefetch(later + j);
      __builtin_prefetch(later + j + LANES);
      const unaligned *from = (const unaligned *)(b + terms[k] + j);
      vector *to = (vector *)(panels + j * depth + k * TILE_COLUMNS);
      to[0] = from[0], to[1] = from[1];
    }
  }
  for (long j = whole; j < width; j += TILE_COLUMNS) {
    real *panel = panels + j * depth;
    long columns = least(width - j, TILE_COLUMNS);
    if (columns < TILE_COLUMNS) memset(panel, 0, depth * sizeof(vector[2]));
    for (long i = 0; i < columns; i++)
      for (long k = 0; k < depth; k++) panel[k * TILE_COLUMNS + i] = b[terms[k] + (j + i) * stride];
  }
}

/* Inlined with constant `height` and `vectors`, its loops unroll and `tile` becomes registers. */
static inline __attribute__((always_inline)) void multiply_tile(
    int height, int vectors, real *sums, int adds, const real *const *rows, const long *terms,
    long depth, const vector *panel) {
  vector tile[TILE_ROWS][2] = {0};
#pragma GCC unroll 2
  for (long k = 0; k < depth; k++, panel += 2)
    for (int i = 0; i < height; i++)
      for (int j = 0; j < vectors; j++) tile[i][j] += rows[i][terms[k]] * panel[j];
  for (int i = 0; i < height; i++)
    for (int j = 0; j < vectors; j++) {
      vector *sum = (vector *)(sums + i * BLOCK_COLUMNS) + j;
      if (adds) tile[i][j] += *sum;
      *sum = tile[i][j];
    }
}

/* A row of tiles. At the result's edges a smaller tile will do. */
static __attribute__((noinline)) void multiply_strip(
    real *sums, int adds, const real *a, const long *offsets, long height, const long *terms,
    long depth, const real *panels, long width) {
  const real *rows[TILE_ROWS]; /* spare rows repeat the last one, and are never read back */
  for (int i = 0; i < TILE_ROWS; i++) rows[i] = a + offsets[least(i, height - 1)];
  for (long j = 0; j < width; j += TILE_COLUMNS, sums += TILE_COLUMNS) {
    const vector *panel = (const vector *)(panels + j * depth);
    if (width - j <= LANES) multiply_tile(TILE_ROWS, 1, sums, adds, rows, terms, depth, panel);
    else if (height <= 2) multiply_tile(2, 2, sums, adds, rows, terms, depth, panel);
    else if (height <= 4) multiply_tile(4, 2, sums, adds, rows, terms, depth, panel);
    else if (height <= 6) multiply_tile(6, 2, sums, adds, rows, terms, depth, panel);
    else multiply_tile(TILE_ROWS, 2, sums, adds, rows, terms, depth, panel);
  }
}

struct job {
  const real *a, *b;
  axes a_rows, a_terms, b_stack, b_terms;
  long b_stride, rows, columns, height, terms, depth; /* `depth` terms are packed at a time */
  int careful;
  finisher *finish;
  void **context;
};

/* Redo each sum of a row that is NaN, with the chain rule's product: zero times anything is zero. */
static void redo_nans(const struct job *job, real *sums, const real *row, const real *b, long width) {
  int has_nan = 0;
  for (long j = 0; j < width; j++) has_nan |= sums[j] != sums[j];
  for (long j = 0; has_nan && j < width; j++) {
    if (sums[j] == sums[j]) continue;
    sums[j] = 0;
    for (long k = 0; k < job->terms && sums[j] == sums[j]; k++) {
      real x = row[offset(job->a_terms, k)], y = b[offset(job->b_terms, k) + j * job->b_stride];
      if (x != 0 && y != 0) sums[j] += x * y;
    }
  }
}

/* Each thread has its own, since this is more than some threads' stacks can hold. */
static _Thread_local struct scratch {
  _Alignas(64) real sums[BLOCK_ROWS * BLOCK_COLUMNS], panels[PACKED];
  real strip[MOST_TERMS][TILE_ROWS];
  long rows[BLOCK_ROWS], a_terms[MOST_TERMS], b_terms[MOST_TERMS], strip_terms[MOST_TERMS];
} scratch;

/* The terms of a transposed matrix lie far apart, and would push each other out of the cache. */
static void multiply_copied_strip(struct scratch *own, real *sums, int adds, const real *corner,
                                  long depth, long width) {
  static const long rows[] = {0, 1, 2, 3, 4, 5, 6, 7};
  for (long k = 0; k < depth; k++) {
    memcpy(own->strip[k], corner + own->a_terms[k], sizeof *own->strip);
    __builtin_prefetch(corner + own->a_terms[k] + 3 * TILE_ROWS, 0, 2);
    own->strip_terms[k] = k * TILE_ROWS;
  }
  multiply_strip(sums, adds, *own->strip, rows, TILE_ROWS, own->strip_terms, depth, own->panels,
                 width);
}

static __attribute__((noinline)) void multiply_block(
    const struct job *job, struct scratch *own, long top, long height, long left, long width,
    int is_packed) {
  const real *b = job->b + offset(job->b_stack, top / job->height) + left * job->b_stride;
  int is_transposed = job->a_rows[1] == 1 && !job->a_rows[2];
  int copies = is_transposed && job->a_terms[1] > 4 * LANES && width > 2 * TILE_COLUMNS;
  list_offsets(own->rows, job->a_rows, top, height);
  for (long k = 0; k < job->terms; k += job->depth) {
    long depth = least(job->depth, job->terms - k);
    if (!is_packed) {
      list_offsets(own->a_terms, job->a_terms, k, depth);
      list_offsets(own->b_terms, job->b_terms, k, depth);
      pack(own->panels, b, own->b_terms, depth, width, job->b_stride);
    }
    for (long i = 0; i < height; i += TILE_ROWS) {
      long *rows = own->rows + i, strip = least(TILE_ROWS, height - i);
      real *sums = own->sums + (depth == job->terms ? 0 : i * BLOCK_COLUMNS);
      if (copies && strip == TILE_ROWS)
        multiply_copied_strip(own, sums, k > 0, job->a + *rows, depth, width);
      else
        multiply_strip(sums, k > 0, job->a, rows, strip, own->a_terms, depth, own->panels, width);
      if (k + depth < job->terms) continue;
      for (long row = 0; job->careful && row < strip; row++)
        redo_nans(job, sums + row * BLOCK_COLUMNS, job->a + rows[row], b, width);
      job->finish(job->context, sums, BLOCK_COLUMNS, top + i, top + i + strip, left, left + width);
    }
  }
}

static void multiply_rectangle(const struct job *job, long top, long bottom, long left, long right) {
  struct scratch *volatile own = &scratch; /* Or the compiler would look it up again and again. */
  for (; left < right; left += BLOCK_COLUMNS)
    for (long row = top, height; row < bottom; row += height) {
      long within = row % job->height; /* a block ends where its matrix of the stack does */
      int is_packed = row > top && within > 0 && job->depth == job->terms;
      height = least(least(BLOCK_ROWS, bottom - row), job->height - within);
      multiply_block(job, own, row, height, left, least(BLOCK_COLUMNS, right - left), is_packed);
    }
}

static void multiply_rows(void **context, long top, long bottom) {
  const struct job *job = *context;
  multiply_rectangle(job, top, bottom, 0, job->columns);
}

static void multiply_columns(void **context, long left, long right) {
  const struct job *job = *context;
  multiply_rectangle(job, 0, job->rows, left, right);
}

/* Python points this at the function in threads.c. */
void (*share)(void (*)(void **, long, long), void **, long, long, long);

/* The rows of a are shared equally among the matrices of b's stack. No length may be zero. */
void product(const real *a, axes a_rows, axes a_terms, const real *b, axes b_stack, axes b_terms,
             long columns, long b_stride, int careful, finisher *finish, void **context) {
  long rows = count(a_rows), height = rows / count(b_stack), terms = count(a_terms);
  long padded = pieces(columns, TILE_COLUMNS) * TILE_COLUMNS;
  long most_terms = least(MOST_TERMS, PACKED / least(padded, BLOCK_COLUMNS));
  long depth = pieces(terms, pieces(terms, most_terms));
  struct job job = {a,       b,      a_rows, a_terms, b_stack, b_terms, b_stride, rows,
                    columns, height, terms,  depth,   careful, finish,  context};

  /* Threads that divide the columns all read a. Those that divide the rows all pack b. */
  long threads = (double)rows * (terms + TERMS_TO_FINISH) * padded / TERMS_A_THREAD;
  if (height == rows && rows < 2 * columns && columns >= 2 * TILE_COLUMNS)
    share(multiply_columns, (void *[]){&job}, columns, TILE_COLUMNS, threads);
  else
    share(multiply_rows, (void *[]){&job}, rows, TILE_ROWS, threads);
}
