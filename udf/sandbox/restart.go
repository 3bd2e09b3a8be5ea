package sandbox

// RestartClock gives the current call its whole time limit again. It is for a host function that ends a step.
func (in *Instance) RestartClock() { in.clock.restart() }
