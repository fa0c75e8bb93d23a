package schedulers

import "os"

// Configured names a sign that this host belongs to a Slurm or PBS cluster, even
// if their commands are not on PATH. It returns "" if there is none.
func (c Config) Configured() string {
	if c.SlurmConf != "" {
		return "scheduler.slurm_conf"
	}
	for _, name := range []string{"SLURM_CONF", "SLURM_CONF_SERVER", "PBS_CONF_FILE", "PBS_SERVER"} {
		if os.Getenv(name) != "" {
			return "$" + name
		}
	}
	for _, path := range []string{
		"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf", "/opt/slurm/etc/slurm.conf",
		"/run/slurm/conf", "/etc/pbs.conf",
	} {
		// A link into a file system that is not mounted counts too.
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return ""
}

// SlurmConfInUse returns the path of the slurm.conf that this process's environment names, or "".
func SlurmConfInUse() string { return os.Getenv("SLURM_CONF") }
