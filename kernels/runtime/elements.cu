// The runtime's kernels for one number type, ELEMENT. WIDE is double, long long or unsigned long long, BITS
// is the unsigned integer of its size, and FRACTION_BITS is a float's precision, or 0 for an integer.
namespace culua {

typedef ELEMENT T;
typedef WIDE Wide;
#if FRACTION_BITS == 53
typedef double Value;
#elif FRACTION_BITS
typedef float Value;
#else
typedef T Value;
#endif

template <class To, class From> __device__ To bits_of(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
__device__ Pack<unsigned> philox(u64 counter, u64 sequence, u64 seed) {
  unsigned a = counter, b = counter >> 32, c = sequence, d = sequence >> 32, low = seed, high = seed >> 32;
  for (int round = 0; round < 10; round++, low += 0x9E3779B9, high += 0xBB67AE85) {
    const u64 first = 0xD2511F53ull * a, second = 0xCD9E8D57ull * c;
    a = second >> 32 ^ b ^ low, b = second, c = first >> 32 ^ d ^ high, d = first;
  }
  return {{a, b, c, d}};
}

#if FRACTION_BITS == 53
typedef u64 Draw;
__device__ Value uniform(Draw draw) { return (draw >> 11) * 0x1p-53; }
#elif FRACTION_BITS == 24
typedef unsigned Draw;
__device__ Value uniform(Draw draw) { return (draw >> 8) * 0x1p-24f; }
#elif FRACTION_BITS
typedef unsigned short Draw;
__device__ Value uniform(Draw draw) { return (draw >> (16 - FRACTION_BITS)) * (1.f / (1 << FRACTION_BITS)); }
#endif

// Element i depends on i, the sequence and the seed alone, so it is the same for any launch on any device.
template <class Draw, class Make>
__device__ void generate(T *to, u64 count, u64 sequence, u64 seed, Make make) {
  constexpr int per_pack = Pack<T>::count, per_call = Pack<Draw>::count;
  for_each_index((count + per_pack - 1) / per_pack, [=](u64 i) {
    Pack<T> made;
#pragma unroll
    for (int call = 0; call < per_pack / per_call; call++) {
      const auto draws = bits_of<Pack<Draw>>(philox(i * (per_pack / per_call) + call, sequence, seed));
#pragma unroll
      for (int j = 0; j < per_call; j++) made.items[call * per_call + j] = make(draws.items[j]);
    }
    if ((i + 1) * per_pack <= count) {
      ((Pack<T> *)to)[i] = made;
    } else {
#pragma unroll
      for (int j = 0; j < per_pack; j++)
        if (i * per_pack + j < count) to[i * per_pack + j] = made.items[j];
    }
  });
}

// Floats lie in [min, max), and `last` is the greatest of them. Integers lie in [min, last].
__global__ void random(u64 to, u64 count, u64 sequence, u64 seed, Wide min, Wide max, Wide last) {
#if FRACTION_BITS
  const Value low = min, high = max, top = last, width = high - low;
  generate<Draw>((T *)to, count, sequence, seed, [=](Draw draw) {
    const Value value = fma(uniform(draw), width, low);
    return T(value < top ? value : top);
  });
#else
  const u64 range = u64(last) - u64(min) + 1;
  if (BITS(range) == 0)
    generate<BITS>((T *)to, count, sequence, seed, [](BITS draw) { return T(draw); });
  else if ((range & (range - 1)) == 0)
    generate<BITS>((T *)to, count, sequence, seed, [=](BITS draw) { return T(min + (draw & (range - 1))); });
  else
    generate<u64>((T *)to, count, sequence, seed, [=](u64 draw) { return T(min + __umul64hi(draw, range)); });
#endif
}

// One result for each block; the host combines them, in a fixed order.
template <class R, class Combine> __device__ void reduce_block(R own, R *results, Combine combine) {
  __shared__ R partial[256];
  partial[threadIdx.x] = own;
  for (unsigned half = blockDim.x / 2; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) results[blockIdx.x] = partial[0];
}

struct Totals {
  Wide sum, min, max;
};

template <class V> __device__ V lesser(V a, V b) { return a < b || a != a ? a : b; }
template <class V> __device__ V greater(V a, V b) { return a > b || a != a ? a : b; }
__device__ Wide add(Wide a, Wide b) { return FRACTION_BITS ? a + b : Wide(u64(a) + u64(b)); }

__global__ void summarize(u64 from, u64 count, u64 results) {
  const T *items = (const T *)from;
  Wide sum = 0;
  Value min = items[0], max = min;
  for_each_item(items, count, [&](u64, Value item) {
    sum = add(sum, item), min = lesser(min, item), max = greater(max, item);
  });
  reduce_block(Totals{sum, Wide(min), Wide(max)}, (Totals *)results, [](Totals a, Totals b) {
    return Totals{add(a.sum, b.sum), lesser(a.min, b.min), greater(a.max, b.max)};
  });
}

struct Mismatches {
  u64 count, first;
};

__device__ bool agrees(Value got, Value want, double rtol, double atol) {
  if (got == want) return true;
  const double distance = FRACTION_BITS ? fabs(double(got) - double(want))
                                        : double(got > want ? u64(got) - u64(want) : u64(want) - u64(got));
  return distance <= atol + rtol * fabs(double(want)) && distance < INFINITY;
}

// Against `wanted`, or if that is 0 against the element whose bits are `constant`.
__global__ void compare(u64 got, u64 wanted, u64 constant, u64 count, double rtol, double atol, u64 results) {
  Mismatches own = {0, ~0ull};
  const auto check = [&](u64 i, Value a, Value b) {
    if (!agrees(a, b, rtol, atol)) own.count++, own.first = lesser(own.first, i);
  };
  const Value single = bits_of<T>(constant);
  if (wanted && sizeof(T) < 4 && !FRACTION_BITS && (got | wanted | count) % 4 == 0) {
    constexpr int per_word = sizeof(T) < 4 ? 4 / sizeof(T) : 1;
    for_each_pair((const unsigned *)got, (const unsigned *)wanted, count / per_word,
                  [&](u64 word, unsigned a, unsigned b) {
                    for (u64 i = word * per_word; a != b && i < (word + 1) * per_word; i++)
                      check(i, ((const T *)got)[i], ((const T *)wanted)[i]);
                  });
  } else if (wanted)
    for_each_pair((const T *)got, (const T *)wanted, count, check);
  else
    for_each_item((const T *)got, count, [&](u64 i, Value item) { check(i, item, single); });
  reduce_block(own, (Mismatches *)results, [](Mismatches a, Mismatches b) {
    return Mismatches{a.count + b.count, lesser(a.first, b.first)};
  });
}

} // namespace culua
