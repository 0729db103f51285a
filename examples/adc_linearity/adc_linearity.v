// Measures an ADC's gain, offset and worst linearity error on a ramp, with no processor.
//
// The solver has the matrix [1, step] baked in, so each ramp of codes is one minimax line fit.
// The ADC cannot wait, and need not: once the solver has taken a frame's first word it takes the
// rest at a word a cycle, provided that nothing writes to its control bus meanwhile. A ramp that
// finds the solver's input buffer still occupied is dropped whole, and `overrun` says so.

`include "fpgafit_solver.vh"

module adc_linearity (
  input  wire               clk,
  input  wire               rst,

  input  wire               adc_valid,
  input  wire               adc_first,     // This code is step 0 of a ramp.
  input  wire        [15:0] adc_code,
  output reg                overrun,       // One cycle for each ramp that is dropped.

  output reg                result_valid,  // One cycle for each ramp that is measured.
  output reg                converged,     // `worst` is proven to be within the gap of the least.
  output reg  signed [47:0] offset,        // LSBs at step 0, with 24 fraction bits, like the rest.
  output reg  signed [47:0] gain,          // LSBs per step.
  output reg  signed [47:0] worst          // The largest distance of a code from that line.
);
  localparam STEPS = `FPGAFIT_SOLVER_MATRIX_ROWS;
  localparam FRACTION_BITS = 24;

  reg [$clog2(STEPS)-1:0] next_step;
  reg capturing;
  wire [$clog2(STEPS)-1:0] step = adc_first ? 0 : next_step;
  wire b_ready;
  wire b_valid = adc_valid && (adc_first ? b_ready : capturing);
  wire b_last = step == STEPS - 1;

  always @(posedge clk) begin
    overrun <= adc_valid && adc_first && !b_ready;
    if (b_valid) begin
      next_step <= step + 1;
      capturing <= !b_last;
    end
    if (rst) {overrun, capturing} <= 0;
  end

  wire signed [63:0] word;
  wire word_valid, word_last;

  fpgafit_solver solver (
    .clk(clk), .rst(rst), .irq(),
    .s_axis_tdata({16'd0, adc_code}),
    .s_axis_tlast(b_last), .s_axis_tvalid(b_valid), .s_axis_tready(b_ready),
    .m_axis_tdata(word), .m_axis_tlast(word_last), .m_axis_tvalid(word_valid), .m_axis_tready(1'b1),
    // The control bus is not needed.
    .s_axil_awaddr(`FPGAFIT_SOLVER_ADDRESS_BITS'd0), .s_axil_awprot(3'd0),
    .s_axil_awvalid(1'b0), .s_axil_awready(),
    .s_axil_wdata(32'd0), .s_axil_wstrb(4'd0), .s_axil_wvalid(1'b0), .s_axil_wready(),
    .s_axil_bresp(), .s_axil_bvalid(), .s_axil_bready(1'b1),
    .s_axil_araddr(`FPGAFIT_SOLVER_ADDRESS_BITS'd0), .s_axil_arprot(3'd0),
    .s_axil_arvalid(1'b0), .s_axil_arready(),
    .s_axil_rdata(), .s_axil_rresp(), .s_axil_rvalid(), .s_axil_rready(1'b1)
  );

  // A reply word that counts units of 2^exponent LSBs, in the format of the results.
  function signed [47:0] in_lsbs(input signed [63:0] value, input integer exponent);
    in_lsbs = value >>> (-exponent - FRACTION_BITS);
  endfunction

  // A reply is x, the objective, its lower bound, and a status word.
  reg [2:0] position;
  wire [7:0] status = word[`FPGAFIT_SOLVER_REPLY_SWEEPS_SHIFT-1:0];
  always @(posedge clk) begin
    result_valid <= word_valid && word_last;
    if (word_valid) begin
      position <= word_last ? 0 : position + 1;
      if (word_last) converged <= status == `FPGAFIT_SOLVER_REPLY_CONVERGED;
      else if (position == 0) offset <= in_lsbs(word, `FPGAFIT_SOLVER_X0_EXPONENT);
      else if (position == 1) gain <= in_lsbs(word, `FPGAFIT_SOLVER_X1_EXPONENT);
      else if (position == 2) worst <= in_lsbs(word, -`FPGAFIT_SOLVER_OBJECTIVE_FRACTION_BITS);
    end
    if (rst) {result_valid, position} <= 0;
  end
endmodule
