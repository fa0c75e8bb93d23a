package directive

import "strings"

// arity is whether an option takes a value.
type arity int

const (
	unknown       arity = iota
	noValue             // it takes none
	optionalValue       // it may have one, after "="
	requiredValue       // it needs one, which may be the next word
)

// sbatchOptions are the long options of sbatch from 22.05 to 25.11. Plugins add more.
var sbatchOptions = map[arity][]string{
	noValue: strings.Fields(`consolidate-segments contiguous external help hold ignore-pbs no-requeue overcommit oversubscribe parsable
		quiet reboot spread-job spread-segments stepmgr test-only usage use-min-nodes verbose version wait`),
	optionalValue: strings.Fields(`exclusive get-user-env nice no-kill oom-kill-step propagate requeue resv-ports`),
	requiredValue: strings.Fields(`account acctg-freq array batch bb bbf begin chdir cluster cluster-constraint clusters comment constraint
		container container-id context core-spec cores-per-socket cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot dependency
		distribution error exclude export export-file extra extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket
		gpus-per-task gres gres-flags hint input job-name kill-on-invalid-dep licenses mail-type mail-user mcs-label mem mem-bind
		mem-per-cpu mem-per-gpu mincpus network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node
		ntasks-per-socket ntasks-per-tres open-mode output partition power prefer priority profile qos reservation resources segment
		signal sockets-per-node switches tasks-per-node thread-spec threads-per-core time time-min tmp tres-bind tres-per-task uid
		wait-all-nodes wckey wrap`),
}

var shortOptions = map[string]map[arity]string{
	Slurm: {noValue: "HOQVWhsv", optionalValue: "k", requiredValue: "ABCDFGJLMNSabcdeimnopqtwx"},
	PBS:   {noValue: "GIVXfhz", requiredValue: "ACJMNPRSWacejklmopqruv"},
}

// option is the last option in a word such as "--time=5", "-N2" or "-Vl".
type option struct {
	name     string
	arity    arity
	hasValue bool
}

// readOption takes a word that begins with "-".
func readOption(prefix, word string) option {
	if long, isLong := strings.CutPrefix(word, "--"); isLong {
		name, _, hasValue := strings.Cut(long, "=")
		o := option{name: "--" + name, hasValue: hasValue}
		if prefix == Slurm {
			o.arity = longArity(name)
		}
		return o
	}
	o := option{name: word}
	for i, letter := range word[1:] {
		o = option{name: "-" + string(letter), hasValue: i+2 < len(word)}
		for arity, letters := range shortOptions[prefix] {
			if strings.ContainsRune(letters, letter) {
				o.arity = arity
			}
		}
		if o.arity != noValue {
			break
		}
	}
	return o
}

// longArity accepts an abbreviated name if it is unambiguous.
func longArity(name string) arity {
	var matches []arity
	for arity, names := range sbatchOptions {
		for _, full := range names {
			if full == name {
				return arity
			}
			if strings.HasPrefix(full, name) {
				matches = append(matches, arity)
			}
		}
	}
	if len(matches) != 1 {
		return unknown
	}
	return matches[0]
}
