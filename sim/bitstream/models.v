// Behavioural models of the hard blocks that Yosys has no model of, or only one that gives X.
// Where a data sheet leaves a value undefined they give a wrong one, so that relying on it fails.
`timescale 1ns / 1ps

// Measures its reference, then runs at MULTIPLY / DIVIDE times that rate and locks a little later.
module pll #(parameter MULTIPLY = 1, DIVIDE = 1) (
  input reference,
  output reg clock = 0,
  output reg locked = 0
);
  real first_edge, half_period;
  initial begin
    repeat (2) @(posedge reference) first_edge = $realtime;
    @(posedge reference) half_period = ($realtime - first_edge) * DIVIDE / MULTIPLY / 2;
    repeat (40) #(half_period) clock = !clock;
    locked = 1;
    forever #(half_period) clock = !clock;
  end
endmodule

// ---- iCE40 ----

module SB_PLL40_PAD #(
  parameter FEEDBACK_PATH = "SIMPLE", PLLOUT_SELECT = "GENCLK", DIVR = 0, DIVF = 0, DIVQ = 0,
  parameter DELAY_ADJUSTMENT_MODE_FEEDBACK = "FIXED", DELAY_ADJUSTMENT_MODE_RELATIVE = "FIXED",
  parameter SHIFTREG_DIV_MODE = 0, FDA_FEEDBACK = 0, FDA_RELATIVE = 0, FILTER_RANGE = 0,
  parameter ENABLE_ICEGATE = 0, TEST_MODE = 0
) (
  input PACKAGEPIN, RESETB, BYPASS, EXTFEEDBACK, LATCHINPUTVALUE, SDI, SCLK,
  input [7:0] DYNAMICDELAY,
  output PLLOUTCORE, PLLOUTGLOBAL, LOCK, SDO
);
  localparam IS_MODELLED = FEEDBACK_PATH == "SIMPLE" && PLLOUT_SELECT == "GENCLK";
  wire reference = PACKAGEPIN && RESETB && !BYPASS && IS_MODELLED;
  pll #(DIVF + 1, (DIVR + 1) << DIVQ) pll (reference, PLLOUTGLOBAL, LOCK);
  assign PLLOUTCORE = PLLOUTGLOBAL;
endmodule

module SB_SPRAM256KA (
  input [13:0] ADDRESS,
  input [15:0] DATAIN,
  input [3:0] MASKWREN,
  input WREN, CHIPSELECT, CLOCK, STANDBY, SLEEP, POWEROFF,
  output reg [15:0] DATAOUT = 16'hdead
);
  reg [15:0] words [0:16383];
  integer n;
  initial for (n = 0; n < 16384; n = n + 1) words[n] = (n + 1) * 40503;

  wire active = CHIPSELECT && POWEROFF && !SLEEP && !STANDBY;  // POWEROFF is active low.
  wire [15:0] mask = {{4{MASKWREN[3]}}, {4{MASKWREN[2]}}, {4{MASKWREN[1]}}, {4{MASKWREN[0]}}};
  always @(posedge CLOCK)
    if (active) begin
      if (WREN) words[ADDRESS] <= words[ADDRESS] & ~mask | DATAIN & mask;
      DATAOUT <= WREN ? 16'hdead : words[ADDRESS];
    end
endmodule

// ---- ECP5 ----

module EHXPLLL #(parameter CLKI_DIV = 1, CLKFB_DIV = 1, CLKOP_DIV = 1, CLKOS_DIV = 1) (
  input CLKI, CLKFB, RST, STDBY,
  output CLKOP, CLKOS, LOCK
);
  pll #(CLKFB_DIV * CLKOP_DIV, CLKI_DIV * CLKOS_DIV) pll (CLKI && !RST && !STDBY, CLKOS, LOCK);
endmodule

module TRELLIS_DPR16X4 #(parameter [63:0] INITVAL = 0) (
  input WCK, WRE,
  input [3:0] WAD, RAD, DI,
  output [3:0] DO
);
  reg [63:0] bits = INITVAL;
  assign DO = bits[{RAD, 2'b0} +: 4];
  always @(posedge WCK) if (WRE) bits[{WAD, 2'b0} +: 4] <= DI;
endmodule

// With none of its registers in use, which is how Yosys infers it.
module MULT18X18D (input [17:0] A, B, C, input SIGNEDA, SIGNEDB, SOURCEA, SOURCEB, output [35:0] P);
  assign P = {{18{SIGNEDA && A[17]}}, A} * {{18{SIGNEDB && B[17]}}, B};
endmodule

// One port of a block RAM, which is held as 512 rows of four 9-bit bytes.
module block_ram_port #(parameter WIDTH = 18, MODE = "NORMAL") (
  input clock, enable, write, reset,
  input [13:0] address,
  input [35:0] data, row, spoiled,
  output [35:0] mask, shifted,
  output reg [35:0] out = 0
);
  localparam [35:0] WORD = (37'd1 << WIDTH) - 1;
  wire [1:0] lane = WIDTH == 36 ? 0 : WIDTH == 18 ? address[4:3] & 2 : address[4:3];
  wire [5:0] shift = 9 * lane + (WIDTH < 9 ? address[2:0] & -WIDTH : 0);
  // From 18 bits up, the lowest address bits are byte enables.
  wire [35:0] bytes = {{9{address[3]}}, {9{address[2]}}, {9{address[1]}}, {9{address[0]}}};
  assign mask = enable && write ? (WIDTH < 18 ? WORD : WORD & bytes) << shift : 0;
  assign shifted = data << shift;

  wire [35:0] seen = MODE == "WRITETHROUGH" ? row & ~mask | shifted & mask : row;
  wire reads = enable && !(write && MODE == "NORMAL");
  wire [35:0] next = reset ? 0 : reads ? (seen ^ spoiled) >> shift & WORD : out;
  always @(posedge clock) out <= next;
endmodule

module DP16KD #(
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL",
  parameter [20479:0] INITVAL = 0  // 20 bits for each 18.
) (
  input CLKA, CEA, OCEA, WEA, RSTA, CLKB, CEB, OCEB, WEB, RSTB,
  input [2:0] CSA, CSB,
  input [13:0] ADA, ADB,
  input [17:0] DIA, DIB,
  output [17:0] DOA, DOB
);
  reg [35:0] rows [0:511];
  reg [20479:0] contents = INITVAL;
  integer n;
  initial for (n = 0; n < 512; n = n + 1) rows[n] = {contents[40*n+20 +: 18], contents[40*n +: 18]};

  // A bit that one port reads while the other writes it comes out inverted.
  wire same_row = ADA[13:5] == ADB[13:5];
  wire [35:0] row_a = rows[ADA[13:5]], row_b = rows[ADB[13:5]];
  wire [35:0] mask_a, mask_b, data_a, data_b, out_a, out_b;
  block_ram_port #(DATA_WIDTH_A, WRITEMODE_A) a (
    CLKA, CEA && CSA == 0, WEA, RSTA, ADA, {DIB, DIA}, row_a, same_row ? mask_b : 36'b0,
    mask_a, data_a, out_a
  );
  block_ram_port #(DATA_WIDTH_B, WRITEMODE_B) b (
    CLKB, CEB && CSB == 0, WEB, RSTB, ADB, {DIA, DIB}, row_b, same_row ? mask_a : 36'b0,
    mask_b, data_b, out_b
  );
  assign {DOB, DOA} = DATA_WIDTH_B == 36 ? out_b : {out_b[17:0], out_a[17:0]};

  wire [35:0] after_a = row_a & ~mask_a | data_a & mask_a;
  wire [35:0] after_b = (same_row ? after_a : row_b) & ~mask_b | data_b & mask_b;
  always @(posedge CLKA) begin  // Every design here has one clock.
    if (mask_a != 0) rows[ADA[13:5]] <= after_a;
    if (mask_b != 0) rows[ADB[13:5]] <= after_b;
  end
endmodule
