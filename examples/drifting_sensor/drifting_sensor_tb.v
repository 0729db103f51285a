// A synthetic sensor drifts until the factory's network fails. Labelled readings from before and
// after the drift are stored, so the newer must replace the older, and the classifier learns again.

module drifting_sensor_tb;
  localparam CLASSES = 3, TESTS = 30, LESSONS = 18, NOISE = 120;

  reg clk = 0, rst = 1, reading_valid = 0, labelled = 0, learn = 0;
  reg [11:0] channel_a = 0, channel_b = 0;
  reg [1:0] label = 0;
  wire reading_ready, class_valid;
  wire [1:0] class_number;

  drifting_sensor #(.MEMORY(LESSONS)) dut (
    .clk(clk), .rst(rst), .reading_valid(reading_valid), .reading_ready(reading_ready),
    .channel_a(channel_a), .channel_b(channel_b), .labelled(labelled), .label(label),
    .learn(learn), .class_valid(class_valid), .class_number(class_number)
  );

  always #5 clk = !clk;

  // The same three gases as in calibration.csv.
  integer seed = 1, drift = 0;
  task sense(input integer gas, input with_label);
    begin
      channel_a <= 1500 + 500 * gas + drift + $random(seed) % NOISE;
      channel_b <= (gas == 1 ? 2400 : 1800) - drift + $random(seed) % NOISE;
      {reading_valid, labelled, label} <= {1'b1, with_label, with_label ? gas[1:0] : 2'd0};
      @(posedge clk);
      while (!reading_ready) @(posedge clk);
      reading_valid <= 0;
    end
  endtask

  task teach;
    integer n;
    for (n = 0; n < LESSONS; n = n + 1) sense(n % CLASSES, 1);
  endtask

  task expect_accuracy(input [8*16-1:0] when, input integer least, input integer most);
    integer n, right;
    begin
      right = 0;
      for (n = 0; n < TESTS; n = n + 1) begin
        sense(n % CLASSES, 0);
        while (!class_valid) @(posedge clk);
        right = right + (class_number === n % CLASSES);
      end
      $display("%0s: %0d of %0d right", when, right, TESTS);
      if (right < least || right > most) $fatal(1, "FAIL: expected %0d to %0d", least, most);
    end
  endtask

  initial begin
    repeat (2) @(posedge clk);
    rst <= 0;
    expect_accuracy("from reset", TESTS - 1, TESTS);
    teach;
    drift = 500;
    expect_accuracy("after drifting", 0, TESTS * 3 / 4);
    teach;
    learn <= 1;
    @(posedge clk) learn <= 0;
    expect_accuracy("after learning", TESTS - 1, TESTS);
    $display("PASS: the classifier has regained its accuracy");
    $finish;
  end

  initial #10_000_000 $fatal(1, "FAIL: the classifier has stopped answering");
endmodule
