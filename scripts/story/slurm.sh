# The story's cast and stage on a private Slurm, inside scripts/isolated. The
# caller sets $root, and $server to the server's pid once it has started one.
. "$root/scripts/story/story.sh"

dir=/run/demo user=alice admin=carol account=climate
ranks=8

clean_up() {
	[[ -z ${server:-} ]] || kill "$server" 2>/dev/null || :
	[[ ! -d $dir/slurm ]] || "$root/scripts/cluster" down "$dir/slurm"
}
trap clean_up EXIT

become() { exec setpriv --reuid "$1" --regid "$1" --init-groups env -C "/run/home/$1" HOME="/run/home/$1" USER="$1" LOGNAME="$1" "${@:2}"; }
as() { (become "$@"); }

scheduler_holds() { as "$user" scontrol show reservation | sed -n '/^ReservationName=perch-1-/,/^$/p'; }

make_busy() {
	scene "Another project books the same nodes for next week, and the site has a daily reservation"
	works "$admin" perch project create ocean --members bob
	works "$admin" perch grant ocean 100
	works bob perch request --nodes $nodes --start +6d --duration 8h
	works "$admin" perch approve 2 --wait 2m
	says 'is scheduled'
	scontrol create reservation ReservationName=class StartTime=now+9hours Duration=60 Flags=DAILY Nodes=n1 Users=root >/dev/null
}

start_hung_job() {
	install -o "$user" -m 644 "$root/scripts/story/halo.c" "/run/home/$user"
	install -o "$user" /dev/stdin "/run/home/$user/job.sh" <<-END
		#!/bin/sh
		#SBATCH --nodes=$nodes --ntasks=$ranks --output=halo.out
		timeout 300 srun --mpi=pmix nice ./halo
	END
	works "$user" mpicc.openmpi -g -o halo halo.c
	works "$user" cat job.sh
	works "$user" perch run 1 job.sh
	job=$output
	await "the job to start" ranks_are_ready "/run/home/$user/halo.out" $ranks
	works "$user" squeue --format '%.6i %.7u %.8T %.9N %.11l %v'
}

check_stacks() {
	says 'exchange_halo .*halo\.c:[0-9]+'
	says 'finish_step .*halo\.c:[0-9]+'
	says 'ranks 0-1'
	says "ranks 2-$((ranks - 1))"
}

perch_is_operator() { scontrol show assoc_mgr users=perch flags=users | grep AdminLevel=Operator; }

start_slurm() {
	"$root/scripts/cluster" up $dir/slurm $nodes --accounting >/dev/null
	. $dir/slurm/env
	sacctmgr -i add account $account >/dev/null
	sacctmgr -i add user $user,bob Account=$account >/dev/null
}
