/* The threads of the C back end. `share` cuts a loop into pieces, and any thread may take any piece.
 *
 * The caller takes pieces too, and never waits for a helper to arrive. So when other programs keep
 * the cores busy, it simply does more of the pieces itself. With OpenMP it would wait for them all.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

typedef void task(void **context, long first, long end);

enum { MOST_THREADS = 64 };
static const double HELPER_PATIENCE = 2e-3, CALLER_PATIENCE = 5e-4; /* These are in seconds. */

long thread_limit = 1; /* Python sets this. */

static struct {
  task *run;
  void **context;
  long length, unit;
} job;

static atomic_long pieces, unfinished, jobs_begun, sleepers;
static atomic_int is_waiting[MOST_THREADS], is_in_use;
static long helpers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t new_job = PTHREAD_COND_INITIALIZER;

static long least(long a, long b) { return a < b ? a : b; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static long start_of(long piece) {
  long units = (job.length + job.unit - 1) / job.unit;
  return least(job.length, units * piece / pieces * job.unit);
}

/* A thread tries its own piece first, since its cache may hold that part of the arrays. */
static void take_pieces(long own) {
  for (long count = pieces, i = 0; i < count && own < count; i++) {
    long piece = (own + i) % count;
    if (is_waiting[piece] && atomic_exchange(&is_waiting[piece], 0)) {
      job.run(job.context, start_of(piece), start_of(piece + 1));
      unfinished--;
    }
  }
}

/* Between jobs a helper offers its core to others. If no job comes soon, it sleeps. */
static void *help(void *number) {
  for (;;) {
    long seen = jobs_begun;
    take_pieces((long)number);
    for (double end = now() + HELPER_PATIENCE; jobs_begun == seen && now() < end;) sched_yield();
    if (jobs_begun != seen) continue;
    pthread_mutex_lock(&lock);
    sleepers++;
    while (jobs_begun == seen) pthread_cond_wait(&new_job, &lock);
    sleepers--;
    pthread_mutex_unlock(&lock);
  }
  return 0;
}

/* If the system refuses a thread, the others do its pieces. Signals are left to Python's threads. */
static void start_helpers(long wanted) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  for (pthread_t thread; helpers < wanted;) pthread_create(&thread, 0, help, (void *)++helpers);
  pthread_sigmask(SIG_SETMASK, &before, 0);
}

/* A forked child has none of its parent's threads, so it starts afresh. */
static void forget_helpers(void) {
  helpers = sleepers = is_in_use = 0;
  for (int i = 0; i < MOST_THREADS; i++) is_waiting[i] = 0;
  pthread_mutex_init(&lock, 0);
  pthread_cond_init(&new_job, 0);
}

__attribute__((constructor)) static void on_load(void) { pthread_atfork(0, 0, forget_helpers); }

/* Run the loop from 0 to `length`, in at most `most` pieces that start at multiples of `unit`. */
void share(task *run, void **context, long length, long unit, long most) {
  long count = least(least(thread_limit, MOST_THREADS), least(most, length / unit));
  if (count <= 1 || atomic_exchange(&is_in_use, 1)) {
    run(context, 0, length);
    return;
  }
  if (helpers < count - 1) start_helpers(count - 1);
  job.run = run, job.context = context, job.length = length, job.unit = unit;
  pieces = unfinished = count;
  for (long i = 0; i < count; i++) is_waiting[i] = 1;
  jobs_begun++;
  if (sleepers) {
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&new_job);
    pthread_mutex_unlock(&lock);
  }
  take_pieces(0);
  for (double end = now() + CALLER_PATIENCE; unfinished;)
    if (now() > end) sched_yield(); /* The helper that has the last piece may need this core. */
  is_in_use = 0;
}
