// For gpu.expect, of ELEMENT against OTHER. One pass at the speed of memory screens the values, and picks out
// the few that must be examined exactly.
namespace culua {

struct Differences {
  u64 count, first, worst;
  double max_abs, max_rel;
};

// A mismatch is worse than any error within the tolerance.
__device__ Differences combine(Differences a, Differences b) {
  const bool is_greater = b.max_abs > a.max_abs || (b.max_abs == a.max_abs && b.worst < a.worst);
  const bool is_worse = !a.count == !b.count ? is_greater : b.count;
  return {a.count + b.count, lesser(a.first, b.first), is_worse ? b.worst : a.worst,
          is_worse ? b.max_abs : a.max_abs, fmax(a.max_rel, b.max_rel)};
}

constexpr bool BOTH_INTEGERS = !FRACTION_BITS && !OTHER_FRACTION_BITS;
constexpr bool FIT_FLOAT = (FRACTION_BITS ? sizeof(T) <= 4 : sizeof(T) <= 2) &&
                           (OTHER_FRACTION_BITS ? sizeof(U) <= 4 : sizeof(U) <= 2);

template <class Real> __device__ Real distance(Value got, OtherValue want) {
#if FRACTION_BITS || OTHER_FRACTION_BITS
  return Real(got) == Real(want) ? 0 : fabs(Real(got) - Real(want));
#else
  if (sizeof got < 4 && sizeof want < 4) return fabs(Real(int(got) - int(want)));
  if (sizeof got < 8 && sizeof want < 8) return fabs(Real((long long)got - (long long)want));
  if ((got < Value(1)) != (want < OtherValue(1))) return fabs(Real(got) - Real(want));
  const bool is_greater = got < Value(1) ? (long long)got > (long long)want : u64(got) > u64(want);
  return Real(is_greater ? u64(got) - u64(want) : u64(want) - u64(got));
#endif
}

// Adds elements `first` up to `end` to what is known. Out of line, which shortens the compile.
__device__ __noinline__ Differences examine(Differences known, const T *got, const U *wanted,
                                            OtherValue constant, u64 first, u64 end, double rtol, double atol,
                                            bool nans_agree) {
#pragma unroll 1
  for (u64 i = first; i < end; i++) {
    const OtherValue want = wanted ? OtherValue(wanted[i]) : constant;
    const double error = distance<double>(Value(got[i]), want), size = fabs(double(want));
    if (!error) continue;
    if (nans_agree && want != want && Value(got[i]) != Value(got[i])) continue;
    const bool agrees = error <= atol + rtol * size && error < INFINITY;
    known = combine(known,
                    {!agrees, agrees ? ~0ull : i, i, fmin(error, double(INFINITY)), size ? error / size : 0});
  }
  return known;
}

// The greater of `known` and error / size, near enough to choose by.
__device__ float greater_ratio(float known, float error, float size) {
  return size ? fmaxf(known, __fdividef(error, size)) : known;
}
__device__ double greater_ratio(double known, double error, double size) {
  return size && error > known * size ? error / size : known;
}

struct Groups {
  Packed<T> got;
  Packed<U> want;
};

template <class A, class B> constexpr bool IS_SAME = false;
template <class A> constexpr bool IS_SAME<A, A> = true;

// Whether they have one type and the same bits, and no NaN.
__device__ bool are_identical(Groups groups) {
  if (!IS_SAME<T, U>) return false;
  const auto words = bits_of<Pack<unsigned>>(groups.got), wanted = bits_of<Pack<unsigned>>(groups.want);
  const auto got = bits_of<Group<T>>(groups.got);
  bool same = true;
#pragma unroll
  for (int j = 0; j < 4; j++) same &= words.items[j] == wanted.items[j];
#pragma unroll
  for (int j = 0; j < GROUP; j++) same &= Value(got.items[j]) == Value(got.items[j]);
  return same;
}

template <bool in_floats> struct Precision { typedef float Real; };
template <> struct Precision<false> { typedef double Real; };

// What one thread has seen of its groups.
struct Screen {
  typedef Precision<FIT_FLOAT || BOTH_INTEGERS>::Real Real;
  Real rtol, atol; // a little less than those given, so that no rounding lets a mismatch through
  Real surely_within;
  Real max_abs = 0, max_rel = 0;
  u64 abs_group = 0, rel_group = 0;
  bool has_doubt = false;

  __device__ Screen(double given_rtol, double given_atol)
      : rtol(lessened(given_rtol)), atol(lessened(given_atol)),
        surely_within(BOTH_INTEGERS ? floor(fmin(given_atol, 0x1p23)) : 0) {}

  __device__ static Real lessened(double tolerance) { return fmin(tolerance, 1e38) * (1 - 0x1p-20); }

  __device__ void take(u64 group, Groups groups) {
    const auto got = bits_of<Group<T>>(groups.got);
    const auto want = bits_of<Group<U>>(groups.want);
    Real abs = max_abs, rel = max_rel;
#pragma unroll
    for (int j = 0; j < GROUP; j++) {
      const OtherValue wanted = OtherValue(want.items[j]);
      const Real error = distance<Real>(Value(got.items[j]), wanted), size = fabs(Real(wanted));
      has_doubt |= !(error <= surely_within | error < fma(rtol, size, atol));
      abs = fmax(abs, error);
      rel = greater_ratio(rel, error, size);
    }
    if (abs > max_abs) max_abs = abs, abs_group = group;
    if (rel > max_rel) max_rel = rel, rel_group = group;
  }
};

// Against `wanted`, or if that is 0 against `constant`: a word in which every element is the one wanted.
__global__ void __launch_bounds__(256, sizeof(Screen::Real) == 4 ? 4 : 2)
    compare(u64 got, u64 wanted, u64 constant, u64 count, double rtol, double atol, u64 nans_agree,
            u64 results) {
  const u64 groups = count_groups(got, wanted, count), rest = groups * GROUP;
  const auto constants = bits_of<Packed<U>>(Pack<u64>{{constant, constant}});
  Screen screen(rtol, atol);
  const auto load = [=](u64 i) {
    return Groups{((const Packed<T> *)got)[i], wanted ? ((const Packed<U> *)wanted)[i] : constants};
  };
  // In for_each's order, but with one copy of the screen, to which a group may as well come twice.
  const u64 tile = 4 * blockDim.x;
#pragma unroll 1
  for (u64 i = blockIdx.x * tile + threadIdx.x; i < groups; i += gridDim.x * tile) {
    const auto nth = [=](unsigned n) { return i + n * blockDim.x < groups ? i + n * blockDim.x : i; };
    Groups a = load(i), b = load(nth(1)), c = load(nth(2)), d = load(nth(3));
    if (are_identical(a) & are_identical(b) & are_identical(c) & are_identical(d)) continue;
#pragma unroll 1
    for (unsigned n = 0; n < 4; n++, a = b, b = c, c = d) screen.take(nth(n), a);
  }

  Differences own = {0, ~0ull};
  const auto examine_from = [&](u64 first, int length) {
    own = examine(own, (const T *)got, (const U *)wanted, OtherValue(bits_of<U>(constant)), first,
                  first + length, rtol, atol, nans_agree);
  };
  if (screen.has_doubt) {
    for_each_index(groups, [&](u64 i) { examine_from(i * GROUP, GROUP); });
  } else {
    if (screen.max_abs) examine_from(screen.abs_group * GROUP, GROUP);
    if (screen.max_rel) examine_from(screen.rel_group * GROUP, GROUP);
  }
  for_each_index(count - rest, [&](u64 i) { examine_from(rest + i, 1); });
  reduce_block(own, (Differences *)results, [](Differences a, Differences b) { return combine(a, b); });
}

} // namespace culua
