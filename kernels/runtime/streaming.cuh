// Comes before each of the runtime's sources. Every parameter of their kernels is 64 bits wide, or an array
// of such.
typedef unsigned long long u64;

template <class T> struct __align__(16) Pack {
  static constexpr int count = 16 / sizeof(T);
  T items[count];
};

// Calls use(i, load(i)) for each i below `count`, with four loads in flight on each thread.
template <class Load, class Use> __device__ void for_each(u64 count, Load load, Use use) {
  const u64 tile = 4 * blockDim.x;
  for (u64 i = blockIdx.x * tile + threadIdx.x; i < count; i += gridDim.x * tile) {
    if (i + 3 * blockDim.x < count) {
      auto a = load(i), b = load(i + blockDim.x), c = load(i + 2 * blockDim.x), d = load(i + 3 * blockDim.x);
      use(i, a), use(i + blockDim.x, b), use(i + 2 * blockDim.x, c), use(i + 3 * blockDim.x, d);
    } else {
#pragma unroll 1
      for (u64 j = i; j < count; j += blockDim.x) use(j, load(j));
    }
  }
}

// The same order, in less code: for work that loads nothing, or that is rare.
template <class Use> __device__ void for_each_index(u64 count, Use use) {
  const u64 tile = 4 * blockDim.x;
#pragma unroll 1
  for (u64 first = blockIdx.x * tile + threadIdx.x; first < count; first += gridDim.x * tile)
#pragma unroll 1
    for (u64 i = first; i < count && i < first + tile; i += blockDim.x) use(i);
}

template <class T> struct Pair { T a, b; };

// Calls use(i, a[i], b[i]), loading 16 bytes at a time where the addresses allow.
template <class T, class Use> __device__ void for_each_pair(const T *a, const T *b, u64 count, Use use) {
  typedef Pack<T> P;
  const u64 packs = ((u64)a | (u64)b) % sizeof(P) ? 0 : count / P::count, rest = packs * P::count;
  for_each(
      packs,
      [=](u64 i) {
        return Pair<P>{((const P *)a)[i], ((const P *)b)[i]};
      },
      [&](u64 i, const Pair<P> &pair) {
        for (int j = 0; j < P::count; j++) use(i * P::count + j, pair.a.items[j], pair.b.items[j]);
      });
  for_each_index(count - rest, [&](u64 i) { use(rest + i, a[rest + i], b[rest + i]); });
}

template <class T, class Use> __device__ void for_each_item(const T *items, u64 count, Use use) {
  for_each_pair(items, items, count, [&](u64 i, T item, T) { use(i, item); });
}
