/* The matrix product of the C back end. It is built once for each -Dreal=float or double.
 *
 * Three sizes of piece each suit one level of memory:
 *   a tile of the result, whose sums stay in registers;
 *   a panel of b, which is packed so that the tile reads it in order from the cache;
 *   a block of the result, which is one thread's task. The caller's `finish` gets each block while
 *   it is still in the cache, and adds the bias, applies the activation or updates the weights.
 *
 * Each entry is summed by one thread in a fixed order, so no result depends on the thread count.
 */
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_max_threads() 1
#endif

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
  BLOCK_ROWS = 144,
  BLOCK_COLUMNS = 512 / sizeof(real),
  MOST_TERMS = 1024,
  PACKED = 320 * BLOCK_COLUMNS, /* entries in all the panels of a block */
  WORTH_THREADS = 1 << 20       /* terms in the whole product */
};

typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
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
static void pack(real *panels, const real *b, const long *terms, long depth, long width,
                 long stride) {
  long whole = stride == 1 ? width - width % TILE_COLUMNS : 0;
  for (long k = 0; k < depth; k++)
    for (long j = 0; j < whole; j += TILE_COLUMNS)
      memcpy(panels + j * depth + k * TILE_COLUMNS, b + terms[k] + j, sizeof(vector[2]));
  for (long j = whole; j < width; j += TILE_COLUMNS) {
    real *panel = panels + j * depth;
    long columns = least(width - j, TILE_COLUMNS);
    memset(panel, 0, depth * sizeof(vector[2]));
    for (long i = 0; i < columns; i++)
      for (long k = 0; k < depth; k++) panel[k * TILE_COLUMNS + i] = b[terms[k] + (j + i) * stride];
  }
}

/* Inlined with a constant `height`, its loops over rows unroll and `tile` becomes registers. */
static inline __attribute__((always_inline)) void multiply_tile(
    int height, real *sums, int adds, const real *a, const long *rows, const long *terms,
    long depth, const vector *panel) {
  vector tile[TILE_ROWS][2] = {0};
  const real *row[TILE_ROWS];
  for (int i = 0; i < height; i++) row[i] = a + rows[i];
#pragma GCC unroll 2
  for (long k = 0; k < depth; k++, panel += 2)
    for (int i = 0; i < height; i++) {
      tile[i][0] += row[i][terms[k]] * panel[0];
      tile[i][1] += row[i][terms[k]] * panel[1];
    }
  for (int i = 0; i < height; i++)
    for (int j = 0; j < 2; j++) {
      vector *sum = (vector *)(sums + i * BLOCK_COLUMNS) + j;
      if (adds) tile[i][j] += *sum;
      *sum = tile[i][j];
    }
}

static __attribute__((noinline)) void multiply_block(
    real *sums, int adds, const real *a, const long *rows, long height, const long *terms,
    long depth, const real *panels, long width) {
  for (long i = 0; i < height; i += TILE_ROWS)
    for (long j = 0; j < width; j += TILE_COLUMNS) {
      real *corner = sums + i * BLOCK_COLUMNS + j;
      const vector *panel = (const vector *)(panels + j * depth);
      if (height - i <= 2) multiply_tile(2, corner, adds, a, rows + i, terms, depth, panel);
      else if (height - i <= 4) multiply_tile(4, corner, adds, a, rows + i, terms, depth, panel);
      else multiply_tile(TILE_ROWS, corner, adds, a, rows + i, terms, depth, panel);
    }
}

struct job {
  const real *a, *b;
  axes a_rows, a_terms, b_stack, b_terms;
  long columns, b_stride, height, terms, depth, down, across;
  int careful;
  finisher *finish;
  void **context;
};

/* One sum again, with the chain rule's product: zero times anything is zero. */
static real careful_sum(const struct job *job, const real *row, const real *column) {
  real sum = 0;
  for (long k = 0; k < job->terms; k++) {
    real x = row[offset(job->a_terms, k)], y = column[offset(job->b_terms, k)];
    if (x != 0 && y != 0) sum += x * y;
    if (sum != sum) break;
  }
  return sum;
}

/* Where piece `at` starts, when a length is cut into `number` even pieces of whole tiles. */
static long cut(long length, long tile, long at, long number) {
  return least(length, pieces(length, tile) * at / number * tile);
}

static void run_blocks(const struct job *job, long first, long end) {
  _Alignas(64) real sums[BLOCK_ROWS * BLOCK_COLUMNS], panels[PACKED];
  long rows[BLOCK_ROWS], a_terms[MOST_TERMS], b_terms[MOST_TERMS];
  for (long block = first; block < end; block++) {
    long down = block % job->down, across = block / job->down % job->across;
    long matrix = block / job->down / job->across, above = matrix * job->height;
    long top = above + cut(job->height, TILE_ROWS, down, job->down);
    long height = above + cut(job->height, TILE_ROWS, down + 1, job->down) - top;
    long left = cut(job->columns, TILE_COLUMNS, across, job->across);
    long width = cut(job->columns, TILE_COLUMNS, across + 1, job->across) - left;
    const real *b = job->b + offset(job->b_stack, matrix) + left * job->b_stride;

    list_offsets(rows, job->a_rows, top, height);
    for (long i = height; i % TILE_ROWS; i++) rows[i] = rows[0]; /* spare rows, never read back */
    int is_packed = block > first && down > 0 && job->depth == job->terms;
    for (long k = 0; k < job->terms; k += job->depth) {
      long depth = least(job->depth, job->terms - k);
      if (!is_packed) {
        list_offsets(a_terms, job->a_terms, k, depth);
        list_offsets(b_terms, job->b_terms, k, depth);
        pack(panels, b, b_terms, depth, width, job->b_stride);
      }
      multiply_block(sums, k > 0, job->a, rows, height, a_terms, depth, panels, width);
    }
    for (long i = 0; job->careful && i < height; i++) {
      real *row = sums + i * BLOCK_COLUMNS;
      int has_nan = 0;
      for (long j = 0; j < width; j++) has_nan |= row[j] != row[j];
      for (long j = 0; has_nan && j < width; j++)
        if (row[j] != row[j]) row[j] = careful_sum(job, job->a + rows[i], b + j * job->b_stride);
    }
    job->finish(job->context, sums, BLOCK_COLUMNS, top, top + height, left, left + width);
  }
}

/* The rows of a are shared equally among the matrices of b's stack. No length may be zero. */
void product(const real *a, axes a_rows, axes a_terms, const real *b, axes b_stack, axes b_terms,
             long columns, long b_stride, int careful, finisher *finish, void **context) {
  long matrices = count(b_stack), height = count(a_rows) / matrices, terms = count(a_terms);
  long padded = pieces(columns, TILE_COLUMNS) * TILE_COLUMNS;
  long most_terms = least(MOST_TERMS, PACKED / least(padded, BLOCK_COLUMNS));
  long depth = pieces(terms, pieces(terms, most_terms));
  long down = pieces(height, BLOCK_ROWS), across = pieces(columns, BLOCK_COLUMNS);
  long threads = matrices * height * terms * padded < WORTH_THREADS ? 1 : omp_get_max_threads();

  /* Cut finer until the threads get equal shares. Cutting across adds no packing, so it is first. */
  while (matrices * down * across % threads && matrices * down * across < 8 * threads) {
    if (across < padded / TILE_COLUMNS) across++;
    else if (down < pieces(height, TILE_ROWS)) down++;
    else break;
  }
  struct job job = {a,     b,     a_rows, a_terms, b_stack, b_terms, columns, b_stride,
                    height, terms, depth, down,    across,  careful, finish,  context};
  long blocks = matrices * down * across;
  if (threads == 1) {
    run_blocks(&job, 0, blocks);
    return;
  }
#pragma omp parallel for
  for (long thread = 0; thread < threads; thread++)
    run_blocks(&job, blocks * thread / threads, blocks * (thread + 1) / threads);
}
