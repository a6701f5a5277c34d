#include "host/profile/timeline.h"

#include <stdbool.h>
#include <stdlib.h>

void intervals_add(Intervals *intervals, uint64_t start, uint64_t end) {
  if (start < end) *LIST_ADD(intervals) = (Interval){start, end};
}

static int by_start(const void *left, const void *right) {
  const Interval *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

typedef struct {
  const Interval *next, *end;
} Cursor;

static Cursor cursor_of(Intervals *intervals) {
  if (!intervals->count) return (Cursor){0};
  qsort(intervals->items, intervals->count, sizeof(Interval), by_start);
  return (Cursor){intervals->items, intervals->items + intervals->count};
}

// Lowers `until` to a time before which the answer stays the same.
static bool holds(Cursor *cursor, uint64_t now, uint64_t *until) {
  while (cursor->next != cursor->end && cursor->next->end <= now) cursor->next++;
  if (cursor->next == cursor->end) return false;
  bool has_begun = cursor->next->start <= now;
  uint64_t change = has_begun ? cursor->next->end : cursor->next->start;
  if (change < *until) *until = change;
  return has_begun;
}

// A copy or a free first waits for the kernels before it, and that time is theirs.
static Phase phase_when(bool *is_on, bool kernel_runs, bool copy_runs) {
  is_on[PHASE_KERNELS] =
      kernel_runs && (is_on[PHASE_WAITS] || is_on[PHASE_COPIES] || is_on[PHASE_ALLOCATION]);
  is_on[PHASE_COPIES] |= copy_runs && is_on[PHASE_WAITS];
  Phase phase = 0;
  while (phase < PHASE_HOST && !is_on[phase]) phase++;
  return phase;
}

Shares timeline_share(Timeline *timeline, Interval whole) {
  Cursor host[PHASE_COUNT], kernels = cursor_of(&timeline->kernels), copies = cursor_of(&timeline->copies);
  for (Phase phase = 0; phase < PHASE_COUNT; phase++) host[phase] = cursor_of(&timeline->host[phase]);
  Shares shares = {0};
  for (uint64_t now = whole.start, until; now < whole.end; now = until) {
    until = whole.end;
    bool is_on[PHASE_COUNT];
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) is_on[phase] = holds(&host[phase], now, &until);
    bool kernel_runs = holds(&kernels, now, &until), copy_runs = holds(&copies, now, &until);
    shares.phases[phase_when(is_on, kernel_runs, copy_runs)] += until - now;
    if (kernel_runs) shares.kernels += until - now;
    if (copy_runs) shares.copies += until - now;
  }
  return shares;
}

void timeline_free(Timeline *timeline) {
  for (Phase phase = 0; phase < PHASE_COUNT; phase++) free(timeline->host[phase].items);
  free(timeline->kernels.items);
  free(timeline->copies.items);
}
