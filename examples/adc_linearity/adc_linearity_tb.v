// Feeds synthetic ramps at a code a cycle. The second follows the first too closely, so it must be
// flagged, and the third must be right again. Each result is checked against a search for the best
// line in floating point. With +codes, the measured ramps are printed too.

module adc_linearity_tb;
  localparam STEPS = 256, RAMPS = 3;
  localparam real GAP = 1e-3, UNIT = 2.0 ** -24;

  reg clk = 0, rst = 1, adc_valid = 0, adc_first = 0;
  reg [15:0] adc_code = 0;
  wire overrun, result_valid, converged;
  wire signed [47:0] offset, gain, worst;

  adc_linearity dut (
    .clk(clk), .rst(rst), .adc_valid(adc_valid), .adc_first(adc_first), .adc_code(adc_code),
    .overrun(overrun), .result_valid(result_valid), .converged(converged),
    .offset(offset), .gain(gain), .worst(worst)
  );

  always #5 clk = !clk;

  // Ramp 0 spans the full scale of a perfect ADC, whose only error is its 0.5 LSB of rounding.
  // The others have a gain error, an offset and a bow of 6 LSBs.
  integer codes [0:RAMPS*STEPS-1];
  function integer convert(input integer ramp, input real share);
    if (ramp == 0) convert = 2.3 + 65511.9 * share;
    else convert = 41.7 * ramp + 65000 * share + 24 * share * (1 - share);
  endfunction

  // The codes' largest distance from a line, or from the best of all lines with that slope.
  function real distance(input integer ramp, input real slope, input real start, input best_start);
    integer step;
    real error, low, high;
    begin
      low = 1e9;
      high = -1e9;
      for (step = 0; step < STEPS; step = step + 1) begin
        error = codes[ramp * STEPS + step] - start - slope * step;
        if (error < low) low = error;
        if (error > high) high = error;
      end
      distance = best_start ? (high - low) / 2 : high > -low ? high : -low;
    end
  endfunction

  // That distance is convex in the slope, so a ternary search finds its minimum.
  function real least_distance(input integer ramp);
    real low, high, third;
    begin
      low = 0;
      high = 512;
      repeat (80) begin
        third = (high - low) / 3;
        if (distance(ramp, low + third, 0, 1) < distance(ramp, high - third, 0, 1)) high = high - third;
        else low = low + third;
      end
      least_distance = distance(ramp, low, 0, 1);
    end
  endfunction

  task check(input ok, input [8*48-1:0] claim);
    if (ok !== 1) $fatal(1, "FAIL: %0s", claim);
  endtask

  task feed(input integer ramp);
    integer step;
    begin
      for (step = 0; step < STEPS; step = step + 1) begin
        codes[ramp * STEPS + step] = convert(ramp, step / (STEPS - 1.0));
        {adc_valid, adc_first, adc_code} <= {1'b1, step == 0, codes[ramp * STEPS + step][15:0]};
        @(posedge clk);
      end
      adc_valid <= 0;
    end
  endtask

  task expect_result(input integer ramp);
    integer step;
    real actual, least;
    begin
      @(posedge result_valid) @(posedge clk);
      actual = distance(ramp, gain * UNIT, offset * UNIT, 0);
      least = least_distance(ramp);
      for (step = 0; step < STEPS && $test$plusargs("codes"); step = step + 1)
        $display("code %0d", codes[ramp * STEPS + step]);
      $display("ramp %0d: offset %.6f, gain %.8f, worst error %.6f (least possible %.6f)",
               ramp, offset * UNIT, gain * UNIT, worst * UNIT, least);
      check(converged, "the solver reports converged");
      check(actual <= (1 + GAP) * least, "the line is within the gap of the best");
      check($abs(worst * UNIT - actual) < 1e-4, "the reported error is the line's error");
    end
  endtask

  integer overruns = 0;
  always @(posedge overrun) overruns = overruns + 1;

  initial begin
    repeat (2) @(posedge clk);
    rst <= 0;
    repeat (300) @(posedge clk);  // The solver takes 256 cycles to start.
    feed(0);
    feed(1);
    expect_result(0);
    feed(2);
    expect_result(2);
    check(overruns == 1, "the dropped ramp is flagged");
    $display("PASS: two ramps measured, and one flagged as an overrun");
    $finish;
  end

  initial #5_000_000 check(0, "the results come in time");
endmodule
