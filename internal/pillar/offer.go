package pillar

import "brine/internal/function"

// Offer gives templates more functions, which only this compiler's owner can provide. Call it before the first compile.
func (c *Compiler) Offer(functions ...function.Function) { c.offered = functions }
