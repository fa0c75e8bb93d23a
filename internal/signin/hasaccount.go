package signin

import "perch/internal/accounts"

// HasAccount is accounts.Exists.
var HasAccount = accounts.Exists
