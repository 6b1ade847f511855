package oracle

import (
	"os"
	"strings"
)

// pending names what the product does not have yet. ORACLE_ALSO draws some of it all the same.
const pending = "increase time_weighted_mean window previous rank per lookup"

func on(feature string) bool {
	return !strings.Contains(pending, feature) || strings.Contains(os.Getenv("ORACLE_ALSO"), feature)
}
