# `make` generates the solver with the ramp's matrix baked in, then runs the testbench in Icarus.

BUILD ?= build

.PHONY: run fusesoc
run: $(BUILD)/bench.vvp
	vvp -n $< $(PLUSARGS)

fusesoc: $(BUILD)/fpgafit_solver.v
	fusesoc --cores-root . --cores-root $(BUILD) run --build-root $(BUILD)/fusesoc --target sim adc_linearity

$(BUILD)/bench.vvp: adc_linearity_tb.v adc_linearity.v $(BUILD)/fpgafit_solver.v
	iverilog -g2005 -I $(BUILD) -o $@ $^

$(BUILD)/fpgafit_solver.v: ramp.csv
	fpgafit verilog --core solver --board icebreaker --matrix $< -o $(BUILD)
