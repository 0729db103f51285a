// Clocks a CXXRTL model of a core and works its ports, so that Python does not act on each cycle.
// Every entry point stops after a bounded number of cycles, which lets Python see Ctrl-C.

#include <deque>
#include <vector>

#include "compiled_words.h"
#include "design.cc"

namespace {

class Bench {
public:
	struct Input { uint32_t data; bool last; };

	std::deque<Input> input;
	std::vector<uint64_t> output;      // Words of replies that Python has not fetched.
	std::deque<size_t> reply_lengths;  // The whole replies among them.
	size_t wanted = 0;                 // The output is held back once there are this many.
	uint64_t cycles = 0;
	uint64_t transfers = 0;

	void reset(uint64_t after, uint64_t length) {
		while (after--) tick();
		core.p_rst.set(true);
		while (length--) tick();
		core.p_rst.set(false);
		output.clear();
		reply_lengths.clear();
		partial_length = 0;
	}

	// One bus access. False if the core refuses it.
	bool access(bool write, uint64_t address, uint32_t &word) {
		if (address >> core.p_bus____address.bits) return false;
		core.p_bus____valid.set(true);
		core.p_bus____write.set(write);
		core.p_bus____address.set(address);
		core.p_bus____w__data.set(word);
		do tick(); while (!bus_done);
		core.p_bus____valid.set(false);
		if (!write) word = core.p_bus____r__data.get<uint32_t>();
		return !core.p_bus____error.get<bool>();
	}

	bool exchanging() const { return !input.empty() || reply_lengths.size() < wanted; }

	// One clock cycle. It is the only caller of the model, which is then compiled just once.
	__attribute__((noinline)) void tick() {
		const bool offering = !input.empty(), taking = reply_lengths.size() < wanted;
		core.p_i____valid.set(offering);
		if (offering) core.p_i____payload.set(input.front().data | uint64_t(input.front().last) << 32);
		core.p_o____ready.set(taking);

		// An evaluation at the rising edge also gives the outputs from before it, so one is enough,
		// unless the netlist has logic that needs several passes to settle.
		if (!settles_at_once) {
			core.p_clk.set(false);
			while (settles_at_once = core.eval(), core.commit() && !settles_at_once) {}
		}
		core.prev_p_clk.set(false);
		core.p_clk.set(true);
		core.eval();

		bus_done = core.p_bus____done.get<bool>();
		if (offering && core.p_i____ready.get<bool>()) {
			input.pop_front();
			transfers++;
		}
		if (taking && core.p_o____valid.get<bool>()) take(current(core.p_o____payload));
		cxxrtl_design::Unwatched unwatched;
		core.commit(unwatched);
		cycles++;
	}

private:
	cxxrtl_design::p_top core;
	bool settles_at_once = false, bus_done = false;
	size_t partial_length = 0;

	template <size_t N> static const cxxrtl::value<N> &current(const cxxrtl::value<N> &v) { return v; }
	template <size_t N> static const cxxrtl::value<N> &current(const cxxrtl::wire<N> &w) { return w.curr; }

	template <size_t N> void take(const cxxrtl::value<N> &payload) {
		output.push_back(payload.template trunc<N - 1>().template get<uint64_t>());
		transfers++;
		partial_length++;
		if (payload.bit(N - 1)) {
			reply_lengths.push_back(partial_length);
			partial_length = 0;
		}
	}
};

}  // namespace

extern "C" {

Bench *bench_open() { return new Bench; }
void bench_close(Bench *bench) { delete bench; }
void bench_reset(Bench *bench, uint64_t after, uint64_t length) { bench->reset(after, length); }
uint64_t bench_cycles(Bench *bench) { return bench->cycles; }

// Returns how many words went through before one was refused.
uint64_t bench_access(Bench *bench, uint64_t write, uint64_t address, uint32_t *words, uint64_t count) {
	uint64_t n = 0;
	while (n < count && bench->access(write, address + 4 * n, words[n])) n++;
	return n;
}

void bench_queue(Bench *bench, const uint32_t *words, uint64_t count) {
	for (uint64_t n = 0; n < count; n++) bench->input.push_back({words[n], n + 1 == count});
}

void bench_want(Bench *bench, uint64_t replies) { bench->wanted = replies; }

// Gives up an exchange: nothing more is sent or taken.
void bench_cancel(Bench *bench) {
	bench->input.clear();
	bench->wanted = 0;
}

uint64_t bench_exchanging(Bench *bench) { return bench->exchanging(); }

// Runs until the exchange is over, or for `cycles`. Returns how many stream words moved.
uint64_t bench_exchange(Bench *bench, uint64_t cycles) {
	const uint64_t before = bench->transfers;
	while (cycles-- && bench->exchanging()) bench->tick();
	return bench->transfers - before;
}

// Polls a register for about `cycles`. Returns whether the bits of `mask` were seen clear.
uint64_t bench_poll(Bench *bench, uint64_t address, uint64_t mask, uint64_t cycles) {
	const uint64_t end = bench->cycles + cycles;
	uint32_t word = 0;
	do bench->access(false, address, word); while (word & mask && bench->cycles < end);
	return !(word & mask);
}

// Copies out and forgets the first `count` replies; with null pointers, only counts their words.
uint64_t bench_fetch(Bench *bench, uint64_t count, uint64_t *lengths, uint64_t *words) {
	const auto first = bench->reply_lengths.begin();
	uint64_t total = 0;
	for (uint64_t n = 0; n < count; n++) total += first[n];
	if (words) {
		std::copy_n(first, count, lengths);
		std::copy_n(bench->output.begin(), total, words);
		bench->reply_lengths.erase(first, first + count);
		bench->output.erase(bench->output.begin(), bench->output.begin() + total);
	}
	return total;
}

}
