# `make` trains the factory's network, bakes it into a trainer, then runs the testbench in Icarus.

BUILD ?= build

.PHONY: run
run: $(BUILD)/bench.vvp
	vvp -n $<

$(BUILD)/bench.vvp: drifting_sensor_tb.v drifting_sensor.v $(BUILD)/fpgafit_trainer.v
	iverilog -g2005 -I $(BUILD) -o $@ $^

$(BUILD)/fpgafit_trainer.v: $(BUILD)/factory.json
	fpgafit verilog --core trainer --board icebreaker --model $< -o $(BUILD)

# The golden device gives the same bits as the default, sim, and needs no C++ compiler.
$(BUILD)/factory.json: calibration.csv
	mkdir -p $(BUILD)
	fpgafit train $< --hidden 4 --goal-error 0.2 --device golden -o $@
