// A classifier of two sensor channels that can learn again in the field, with no processor.
//
// The trainer has the factory's network baked in. A reading with no label is classified. A labelled
// one is stored, replacing the oldest, and a pulse on `learn` resumes training on those stored.

`include "fpgafit_trainer.vh"

module drifting_sensor #(
  parameter MEMORY = 18,  // How many labelled readings to keep.
  parameter EPOCHS = 30   // Bounds the time for which learning holds up the readings.
) (
  input  wire        clk,
  input  wire        rst,

  input  wire        reading_valid,  // Holds, with the reading, until `reading_ready`.
  output wire        reading_ready,
  input  wire [11:0] channel_a,
  input  wire [11:0] channel_b,
  input  wire        labelled,
  input  wire [1:0]  label,
  input  wire        learn,

  output wire        class_valid,
  output wire [1:0]  class_number
);
  localparam [1:0] OKAY = 0;
  localparam [1:0] LIMIT_SAMPLES = 0, LIMIT_EPOCHS = 1, RUNNING = 2;

  reg [1:0] stage;
  reg appending, must_learn;  // What the core's `append` holds, and whether `learn` has come.

  // One register write at a time. A busy core refuses it, and it is simply tried again.
  reg writing, offered;
  reg [`FPGAFIT_TRAINER_ADDRESS_BITS-1:0] address;
  reg [31:0] data;
  wire taken, answered;
  wire [1:0] response;

  task write(input [31:0] register, input [31:0] value);
    {writing, offered, address, data} <= {2'b11, register[`FPGAFIT_TRAINER_ADDRESS_BITS-1:0], value};
  endtask

  // A reading goes in as two words, or three with its label.
  reg sending;
  reg [1:0] position;
  wire word_ready;
  wire word_last = position == (appending ? 2 : 1);
  wire [11:0] word = position == 0 ? channel_a : position == 1 ? channel_b : {10'd0, label};
  assign reading_ready = sending && word_ready && word_last;

  always @(posedge clk) begin
    if (writing) begin
      if (taken) offered <= 0;
      if (answered) writing <= 0;
      if (answered && response == OKAY)
        if (stage != RUNNING) stage <= stage + 1;
        else if (address == `FPGAFIT_TRAINER_APPEND) appending <= data[0];
        else must_learn <= 0;
    end else if (sending) begin
      if (word_ready) {sending, position} <= word_last ? 3'd0 : {1'b1, position + 2'd1};
    end
    else if (stage == LIMIT_SAMPLES) write(`FPGAFIT_TRAINER_RETAIN, MEMORY);
    else if (stage == LIMIT_EPOCHS) write(`FPGAFIT_TRAINER_MAX_EPOCHS, EPOCHS);
    else if (must_learn) write(`FPGAFIT_TRAINER_COMMAND, `FPGAFIT_TRAINER_COMMAND_TRAIN_MASK);
    else if (reading_valid && labelled != appending) write(`FPGAFIT_TRAINER_APPEND, {31'd0, labelled});
    else sending <= reading_valid;

    if (learn) must_learn <= 1;
    if (rst) {stage, appending, must_learn, writing, offered, sending, position} <= 0;
  end

  // A reply is the network's outputs, then the class.
  wire [31:0] reply;
  wire reply_valid, reply_last;
  assign class_valid = reply_valid && reply_last;
  assign class_number = reply[1:0];

  fpgafit_trainer trainer (
    .clk(clk), .rst(rst), .irq(),
    .s_axis_tdata({20'd0, word}), .s_axis_tlast(word_last),
    .s_axis_tvalid(sending), .s_axis_tready(word_ready),
    .m_axis_tdata(reply), .m_axis_tlast(reply_last),
    .m_axis_tvalid(reply_valid), .m_axis_tready(1'b1),
    .s_axil_awaddr(address), .s_axil_awprot(3'd0), .s_axil_awvalid(offered), .s_axil_awready(taken),
    .s_axil_wdata(data), .s_axil_wstrb(4'hf), .s_axil_wvalid(offered), .s_axil_wready(),
    .s_axil_bresp(response), .s_axil_bvalid(answered), .s_axil_bready(1'b1),
    // Nothing is read.
    .s_axil_araddr(`FPGAFIT_TRAINER_ADDRESS_BITS'd0), .s_axil_arprot(3'd0),
    .s_axil_arvalid(1'b0), .s_axil_arready(),
    .s_axil_rdata(), .s_axil_rresp(), .s_axil_rvalid(), .s_axil_rready(1'b1)
  );
endmodule
