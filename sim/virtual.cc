// Clocks a CXXRTL model of a core behind its serial bridge, and plays the USB bridge's UART.

#include <deque>

#include "design.cc"

namespace {

constexpr int STOP_BIT = 9;  // The start bit is bit 0.

struct Board {
	cxxrtl_design::p_top top;
	std::deque<uint8_t> to_board, from_board;
	double bit_cycles = 0;  // The host's bit time, which need not be the board's.
	double sending = 0;     // Cycles since the start bit of `to_board.front()` began.
	double receiving = -1;  // Likewise for `received`; negative between bytes.
	int received_bits = 0;
	unsigned received = 0;
	bool settles_at_once = false;

	bool next_rx_level() {
		if (to_board.empty()) return true;
		const bool level = (to_board.front() << 1 | 1 << STOP_BIT) >> int(sending / bit_cycles) & 1;
		if (++sending >= (STOP_BIT + 1) * bit_cycles) {
			sending -= (STOP_BIT + 1) * bit_cycles;
			to_board.pop_front();
		}
		return level;
	}

	void sample_tx(bool level) {
		if (receiving < 0) {
			if (!level) receiving = received = received_bits = 0;
		} else if (++receiving >= (received_bits + 0.5) * bit_cycles) {
			received |= level << received_bits;
			if (received_bits++ == STOP_BIT) {
				from_board.push_back(received >> 1);
				receiving = -1;
			}
		}
	}

	// One evaluation a cycle, as in compiled.cc.
	__attribute__((noinline)) void tick() {
		top.p_rx.set(next_rx_level());
		if (!settles_at_once) {
			top.p_clk.set(false);
			while (settles_at_once = top.eval(), top.commit() && !settles_at_once) {}
		}
		top.prev_p_clk.set(false);
		top.p_clk.set(true);
		top.eval();
		top.commit();
		sample_tx(top.p_tx.get<bool>());
	}
};

}  // namespace

extern "C" {

Board *board_open(double bit_cycles) {
	Board *board = new Board;
	board->bit_cycles = bit_cycles;
	return board;
}

void board_close(Board *board) { delete board; }

void board_send(Board *board, const uint8_t *bytes, size_t count) {
	board->to_board.insert(board->to_board.end(), bytes, bytes + count);
}

size_t board_backlog(Board *board) { return board->to_board.size(); }

// `bytes` has room for one a cycle. Returns how many the board sent.
size_t board_run(Board *board, size_t cycles, bool in_reset, uint8_t *bytes) {
	board->top.p_rst.set(in_reset);
	while (cycles--) board->tick();
	const size_t count = board->from_board.size();
	std::copy_n(board->from_board.begin(), count, bytes);
	board->from_board.clear();
	return count;
}

}
