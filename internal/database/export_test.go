package database

import "context"

// KnownMigrations lists the current migrations.
var KnownMigrations = knownMigrations

// Transplant fills an empty PostgreSQL database as the release that wrote a SQLite
// one would have, so that later migrations meet data there too. It returns
// their format, and the number of rows in each table.
func Transplant(ctx context.Context, dataDir, dsn string) (format []string, rows map[string]int64, err error) {
	source, err := OpenExisting(ctx, dataDir, "")
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	if format, err = appliedMigrations(source.Read(ctx)); err != nil {
		return nil, nil, err
	}
	target, err := open("", dsn, func(db *DB) error { return apply(db.Read(ctx), format) })
	if err != nil {
		return nil, nil, err
	}
	defer target.Close()
	rows, err = target.load(ctx, source, 0)
	return format, rows, err
}
