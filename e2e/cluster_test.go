package e2e

import "brine/internal/testpg"

var postgres testpg.Shared
