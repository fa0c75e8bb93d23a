package slurm

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"perch/scheduler"
	"perch/scheduler/internal/check"
)

var privateAccounts = regexp.MustCompile(`(?m)^PrivateData *= .*(account|user)`)

// clusterInAccounting returns the name by which slurmdbd knows this cluster.
func (c *Cluster) clusterInAccounting(ctx context.Context) (string, error) {
	settings, err := c.settings(ctx)
	if err == nil && !hasAccounting(settings) {
		err = check.Refuse(scheduler.Missing, "Slurm's accounting is off: AccountingStorageType is not accounting_storage/slurmdbd")
	}
	return settings["ClusterName"], err
}

func (c *Cluster) sacctmgr(ctx context.Context, query ...string) (string, error) {
	return c.run(ctx, c.env(), append([]string{"sacctmgr", "--parsable2", "show"}, query...)...)
}

// Accounts returns three listings of "sacctmgr -P": a cluster's associations, the
// coordinators, and the accounts' descriptions. Descriptions are free text, so they are
// listed apart, where they cannot be mistaken for other fields. An empty cluster means
// this one.
func (c *Cluster) Accounts(ctx context.Context, cluster string) (listings []string, err error) {
	if cluster == "" {
		if cluster, err = c.clusterInAccounting(ctx); err != nil {
			return nil, err
		}
	}
	if err := check.Word("cluster", cluster); err != nil {
		return nil, err
	}
	if err := c.checkSeesAccounts(ctx); err != nil {
		return nil, err
	}
	for _, query := range [][]string{
		{"associations", "Clusters=" + cluster, "format=Cluster,Account,User,Partition,ParentName,GrpTRESMins"},
		{"accounts", "WithCoord", "format=Account,Coordinators"},
		{"accounts", "format=Account,Description"},
	} {
		text, err := c.sacctmgr(ctx, query...)
		if err != nil {
			return nil, err
		}
		listings = append(listings, text)
	}
	return listings, nil
}

// checkSeesAccounts fails if slurmdbd would silently hide some accounts from this user.
func (c *Cluster) checkSeesAccounts(ctx context.Context) error {
	text, err := c.sacctmgr(ctx, "configuration")
	if err != nil || !privateAccounts.MatchString(text) {
		return err
	}
	if operator := c.CheckOperator(ctx); operator.Verdict != scheduler.OK {
		return fmt.Errorf("PrivateData hides other people's accounts from all but Slurm's operators, and %s", operator.Found)
	}
	return nil
}

// History implements scheduler.Historian. slurmdbd begins a new row when a
// reservation's nodes or users change, and moves the last row's end.
func (c *Cluster) History(ctx context.Context, from, to time.Time) ([]scheduler.Holding, error) {
	cluster, err := c.clusterInAccounting(ctx)
	if err != nil {
		return nil, err
	}
	// Slurm takes a start of 0 for "not given", and then lists only a day.
	start := time.Unix(max(from.Unix(), 1), 0)
	text, err := c.sacctmgr(ctx, "reservations", "Clusters="+cluster, "Start="+formatTime(start), "End="+formatTime(to), "format=ID,Start,End,NodeNames,Name")
	if err != nil {
		return nil, err
	}
	return parseHistory(text)
}

// parseHistory reads a header, and rows whose last field, the name, may hold anything.
func parseHistory(text string) ([]scheduler.Holding, error) {
	header, rows, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(header, "ID|") {
		return nil, fmt.Errorf("slurm: past reservations are listed in an unknown form: %.80q", text)
	}
	var all []scheduler.Holding
	for line := range strings.Lines(rows) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "|", 5)
		if len(fields) < 5 {
			continue // the rest of a name with a line break
		}
		nodes, err := expandHosts(orEmpty(fields[3]))
		if err != nil {
			return nil, err
		}
		h := scheduler.Holding{ID: fields[0], From: parseTime(fields[1]), To: parseTime(fields[2]), Nodes: len(nodes), Name: fields[4]}
		if h.From.IsZero() || h.To.IsZero() {
			return nil, fmt.Errorf("slurm: a past reservation is listed without its times: %.80q", line)
		}
		// A licence-only reservation has no nodes.
		if h.Nodes > 0 && !h.To.Before(h.From) {
			all = append(all, h)
		}
	}
	return all, nil
}
