// Quicker forms of the CXXRTL operations that a datapath spends its time in.
//
// CXXRTL's own work on 32-bit chunks, with carries and branches. These use the processor's 64- and
// 128-bit integers. The generated code finds them first, because they are in its own namespace.

#include <cxxrtl/cxxrtl.h>

namespace cxxrtl_design {

using cxxrtl::value;

template <size_t N> using Unsigned = std::conditional_t<N <= 64, uint64_t, unsigned __int128>;
template <size_t N> using Signed = std::conditional_t<N <= 64, int64_t, __int128>;

// A value, extended to a machine integer of at least N bits.
template <size_t N, bool IsSigned, size_t A> CXXRTL_ALWAYS_INLINE Unsigned<N> unpack(const value<A> &a) {
	Unsigned<N> word = a.data[0];
	if constexpr (A > 32) word |= uint64_t(a.data[1]) << 32;
	if constexpr (A > 64) word |= Unsigned<N>(a.data[2]) << 64;
	if constexpr (A > 96) word |= Unsigned<N>(a.data[3]) << 96;
	constexpr size_t spare = 8 * sizeof word - A;
	return IsSigned ? Signed<N>(word << spare) >> spare : word;
}

template <size_t Y, class Word> CXXRTL_ALWAYS_INLINE value<Y> pack(Word word) {
	value<Y> y;
	y.data[0] = word;
	if constexpr (Y > 32) y.data[1] = word >> 32;
	if constexpr (Y > 64) y.data[2] = word >> 64;
	if constexpr (Y > 96) y.data[3] = word >> 96;
	y.data[y.chunks - 1] &= y.msb_mask;
	return y;
}

// Defines NAME as RESULT, an expression in the extended operands x and y, of N bits.
#define OPERATION(NAME, A_SIGNED, B_SIGNED, RESULT)                                       \
	template <size_t Y, size_t A, size_t B>                                               \
	CXXRTL_ALWAYS_INLINE value<Y> NAME(const value<A> &a, const value<B> &b) {            \
		constexpr size_t N = std::max({Y, A, B});                                         \
		if constexpr (N > 128 || A == 0 || B == 0) {                                      \
			return cxxrtl_yosys::NAME<Y>(a, b);                                           \
		} else {                                                                          \
			const Unsigned<N> x = unpack<N, A_SIGNED>(a), y = unpack<N, B_SIGNED>(b);     \
			return pack<Y>(Unsigned<N>(RESULT));                                          \
		}                                                                                 \
	}
#define ARITHMETIC(NAME, OP) \
	OPERATION(NAME##_uu, false, false, x OP y) OPERATION(NAME##_ss, true, true, x OP y)
#define COMPARISON(NAME, OP) \
	OPERATION(NAME##_uu, false, false, x OP y) OPERATION(NAME##_ss, true, true, Signed<N>(x) OP Signed<N>(y))

ARITHMETIC(add, +)
ARITHMETIC(sub, -)
ARITHMETIC(mul, *)
COMPARISON(lt, <)
COMPARISON(le, <=)
COMPARISON(gt, >)
COMPARISON(ge, >=)
OPERATION(shl_uu, false, false, y < 8 * sizeof x ? x << y : 0)
OPERATION(shl_su, true, false, y < 8 * sizeof x ? x << y : 0)
OPERATION(shr_uu, false, false, y < 8 * sizeof x ? x >> y : 0)
OPERATION(sshr_su, true, false, Signed<N>(x) >> (y < 8 * sizeof x ? y : 8 * sizeof x - 1))

// Selecting bits of a signed value. CXXRTL's version narrows it before shifting, which is wrong.
template <size_t Y, size_t A, size_t B>
CXXRTL_ALWAYS_INLINE value<Y> shift_su(const value<A> &a, const value<B> &b) {
	return shr_uu<Y>(a.template scast<std::max(A, Y)>(), b);
}

// Passed to `commit` when the caller does not need to know whether anything changed.
struct Unwatched : cxxrtl::observer {};

template <size_t N> struct wire : cxxrtl::wire<N> {
	using cxxrtl::wire<N>::wire;
	using cxxrtl::wire<N>::commit;

	CXXRTL_ALWAYS_INLINE bool commit(Unwatched &) {
		this->curr = this->next;
		return false;
	}
};

// CXXRTL queues a write in every cycle, whether or not the port is enabled.
template <size_t N> struct memory : cxxrtl::memory<N> {
	using cxxrtl::memory<N>::memory;

	CXXRTL_ALWAYS_INLINE void update(size_t index, const value<N> &data, const value<N> &mask, int priority) {
		if (mask) queue(index, data, mask, priority);
	}

	template <class Observer> CXXRTL_ALWAYS_INLINE bool commit(Observer &) {
		return !this->write_queue.empty() && flush();
	}

private:
	__attribute__((noinline)) void queue(size_t index, value<N> data, value<N> mask, int priority) {
		cxxrtl::memory<N>::update(index, data, mask, priority);
	}

	__attribute__((noinline)) bool flush() {
		cxxrtl::observer observer;
		return cxxrtl::memory<N>::commit(observer);
	}
};

}  // namespace cxxrtl_design
