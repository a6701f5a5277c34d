// The runtime's kernels that care nothing for element types.
namespace culua {

__global__ void nothing(u64) {}

// Only to bring data into the cache. The sink is null, which the compiler cannot know.
__global__ void read(const uint4 *data, u64 count, unsigned *sink) {
  unsigned seen = 0;
  for_each(
      count, [=](u64 i) { return data[i]; }, [&](u64, uint4 v) { seen |= v.x | v.y | v.z | v.w; });
  if (seen == (u64)sink + 1 && sink) *sink = seen;
}

__global__ void differ(const unsigned char *a, const unsigned char *b, u64 bytes, unsigned *differs) {
  const u64 words = ((u64)a | (u64)b) % 4 ? 0 : bytes / 4;
  unsigned bits = 0;
  const auto compare = [&](u64, unsigned x, unsigned y) { bits |= x ^ y; };
  for_each_pair((const unsigned *)a, (const unsigned *)b, words, compare);
  for_each_index(bytes - 4 * words, [&](u64 i) { compare(i, a[4 * words + i], b[4 * words + i]); });
  if (bits && !*(volatile unsigned *)differs) *differs = 1;
}

// The copy is read as data to evict first, so that it does not take the place of the work's own in the cache.
__global__ void restore(char *to, const char *from, u64 bytes) {
  const u64 packs = ((u64)to | (u64)from) % 16 ? 0 : bytes / 16;
  for_each(
      packs, [=](u64 i) { return __ldcs((const uint4 *)from + i); },
      [=](u64 i, uint4 v) { ((uint4 *)to)[i] = v; });
  for_each_index(bytes - 16 * packs, [=](u64 i) { to[16 * packs + i] = from[16 * packs + i]; });
}

struct Span {
  u64 begin, end, found;
};

// Marks each of the sorted spans that some word points into.
__global__ void find_pointers(const u64 *words, u64 count, u64 table, u64 span_count) {
  Span *spans = (Span *)table;
  const u64 lowest = spans[0].begin, highest = spans[span_count - 1].end;
  for_each_item(words, count, [=](u64, u64 word) {
    if (word < lowest || word >= highest) return;
    u64 low = 0, high = span_count;
    while (high - low > 1) (spans[(low + high) / 2].begin <= word ? low : high) = (low + high) / 2;
    if (word < spans[low].end) spans[low].found = 1;
  });
}

// Repeats 16 bytes.
__global__ void fill_packs(u64 to, u64 count, u64 low, u64 high) {
  for_each_index(count, [=](u64 i) { ((Pack<u64> *)to)[i] = {{low, high}}; });
}

} // namespace culua
