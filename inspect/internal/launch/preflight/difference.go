package preflight

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"perch/inspect/internal/report/finding"
	"perch/inspect/internal/report/secret"
	"perch/internal/host/hostlist"
)

// Difference is a setting that is not the same everywhere. An empty value is unset.
type Difference struct {
	Check Check  `json:"check"`
	Name  string `json:"name"`
	// Login is its value on the login node.
	Login string `json:"login"`
	// Values are those on the nodes, the commonest first.
	Values []Value `json:"values"`
}

// Value is the nodes that agree on a setting.
type Value struct {
	Value     string `json:"value"`
	Nodes     string `json:"nodes"`
	Count     int    `json:"count"`
	LikeLogin bool   `json:"like_login"`
	// Added and Removed compare a list such as PATH with the login node's.
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

func byName(settings []Setting) map[string]string {
	values := make(map[string]string, len(settings))
	for _, s := range settings {
		values[s.Name] = s.Value
	}
	return values
}

// differences lists the settings on which the nodes disagree with each other or with the login node.
func (m *Merger) differences(hidden secret.Set) []Difference {
	checkOf, nodesWith := map[string]Check{}, map[string]map[string][]string{}
	for _, s := range m.allSettings() {
		checkOf[s.Name], nodesWith[s.Name] = s.Check, map[string][]string{}
	}
	for _, v := range m.variants {
		values := byName(v.settings)
		for name, nodes := range nodesWith {
			// A library that is missing has its own finding.
			if value := values[name]; value != "" || checkOf[name] != Libraries {
				nodes[value] = append(nodes[value], v.nodes...)
			}
		}
	}
	var login map[string]string
	if m.login != nil {
		login = byName(m.login.Settings)
	}
	var list []Difference
	for name, nodes := range nodesWith {
		_, likeLogin := nodes[login[name]]
		compared := login != nil && (login[name] != "" || checkOf[name] != Libraries)
		if len(nodes) > 1 || len(nodes) == 1 && compared && !likeLogin {
			list = append(list, newDifference(checkOf[name], name, login[name], nodes, hidden))
		}
	}
	slices.SortFunc(list, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(slices.Index(checks, a.Check), slices.Index(checks, b.Check)), cmp.Compare(a.Name, b.Name))
	})
	return list
}

func newDifference(check Check, name, login string, nodesWith map[string][]string, hidden secret.Set) Difference {
	d := Difference{Check: check, Name: name, Login: login}
	isList := slices.Contains(searchVariables, name) || name == cpuExtensions || strings.HasPrefix(name, absentPrefix)
	isSecret := hidden[login]
	for value, nodes := range nodesWith {
		isSecret = isSecret || hidden[value]
		v := Value{Value: value, Nodes: hostlist.Fold(nodes), Count: len(nodes), LikeLogin: value == login}
		if isList {
			v.Added, v.Removed = onlyIn(value, login), onlyIn(login, value)
		}
		d.Values = append(d.Values, v)
	}
	slices.SortFunc(d.Values, func(a, b Value) int { return cmp.Or(cmp.Compare(b.Count, a.Count), hostlist.Compare(a.Nodes, b.Nodes)) })
	if isSecret && check == Environment {
		d.hide()
	}
	return d
}

// onlyIn returns the elements of one colon-separated list that the other lacks.
func onlyIn(list, other string) []string {
	others := filepath.SplitList(other)
	return slices.DeleteFunc(filepath.SplitList(list), func(element string) bool { return slices.Contains(others, element) })
}

// hide masks every value, and keeps only whether it is set and who shares it.
func (d *Difference) hide() {
	if d.Login != "" {
		d.Login = secret.Masked
	}
	for i, v := range d.Values {
		if v.Value != "" {
			v.Value = secret.Masked
		}
		v.Added, v.Removed = nil, nil
		d.Values[i] = v
	}
}

// Rows describes the difference for people, as pairs of where and what.
func (d Difference) Rows() [][2]string {
	var rows [][2]string
	showLogin := false
	for _, v := range d.Values {
		var changes []string
		if len(v.Added) > 0 {
			changes = append(changes, "adds "+strings.Join(v.Added, ", "))
		}
		if len(v.Removed) > 0 {
			changes = append(changes, "lacks "+strings.Join(v.Removed, ", "))
		}
		switch {
		case strings.HasPrefix(d.Name, absentPrefix):
			rows, showLogin = append(rows, [2]string{v.Nodes, cmp.Or(v.Value, "(none)")}), true
		case len(changes) > 0:
			rows = append(rows, [2]string{v.Nodes, strings.Join(changes, "; ") + " (against the login node)"})
		case v.LikeLogin:
			rows = append(rows, [2]string{v.Nodes, "as on the login node"})
			showLogin = showLogin || !slices.Contains(searchVariables, d.Name)
		default:
			rows, showLogin = append(rows, [2]string{v.Nodes, cmp.Or(v.Value, "(none)")}), true
		}
	}
	if showLogin {
		rows = slices.Insert(rows, 0, [2]string{"login node", cmp.Or(d.Login, "(none)")})
	}
	return rows
}

var differenceAdvice = map[Check]string{
	Libraries:   "keep the program and its libraries on a shared file system, and load the same modules in the job as for the build",
	Environment: "set it in the batch script, not in a start-up file, and keep its folders on a shared file system",
	Limits:      "set it with ulimit in the batch script; with Slurm, srun --propagate passes it on",
	CPU:         "build for the oldest of them, not with -march=native, or ask for one kind of node (Slurm: --constraint)",
}

// judgeDifferences makes up to two findings per check: for differences between
// nodes, which are suspect, and from the login node, which are common.
func judgeDifferences(differences []Difference) []Finding {
	var list []Finding
	add := func(check Check, severity finding.Severity, code, message, advice string) {
		list = append(list, Finding{check, finding.Finding{Severity: severity, Code: code, Message: message, Advice: advice}})
	}
	for _, check := range checks {
		var between, fromLogin, lacking []string
		for _, d := range differences {
			switch {
			case d.Check != check || check == Environment && !slices.Contains(searchVariables, strings.TrimPrefix(d.Name, absentPrefix)):
			case len(d.Values) > 1:
				between = append(between, d.Name)
			case d.Name == cpuExtensions && len(d.Values[0].Removed) > 0:
				lacking = d.Values[0].Removed
			default:
				fromLogin = append(fromLogin, d.Name)
			}
		}
		if len(between) > 0 {
			add(check, finding.Warning, "mixed_"+string(check), "the nodes differ from each other in: "+some(between), differenceAdvice[check])
		}
		if len(lacking) > 0 {
			add(check, finding.Warning, "older_cpu", fmt.Sprintf("the nodes lack %s, which the login node has", some(lacking)), differenceAdvice[check])
		}
		if len(fromLogin) > 0 {
			add(check, finding.Note, "login_"+string(check), "the nodes differ from the login node in: "+some(fromLogin),
				"if the program works there and fails here, start with these differences")
		}
	}
	return list
}
