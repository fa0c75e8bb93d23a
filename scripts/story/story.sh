# The story that scripts/demo and scripts/demo-slurm play. Each step checks its
# result, and the first wrong one ends the script. The caller sets $dir, $user,
# $admin and $account (which may be empty), and defines:
#
#   as WHO COMMAND...   run a command as that person, in $dir
#   make_busy           have others book the same nodes, if the scheduler has others
#   start_hung_job      start a job of 4 or more ranks that hangs, and set $job
#   check_stacks        check $output, the job's merged stacks
#   scheduler_holds     show what the scheduler holds for reservation 1, if anything

nodes=4

die() {
	echo "demo: $*" >&2
	[[ ! -s $dir/server.log ]] || { echo "The server's log ends:"; tail -n 15 "$dir/server.log"; } >&2
	exit 1
}

scene() { printf '\n== %s\n' "$*"; }

# await WHAT COMMAND...: poll until COMMAND succeeds.
await() {
	local deadline=$((SECONDS + 120))
	until "${@:2}" >/dev/null 2>&1; do
		((SECONDS < deadline)) || die "waited too long for $1"
		sleep 0.1
	done
}

# prompt WHO COMMAND...: show a command as it would be typed.
prompt() {
	local word line="$1\$"
	for word in "${@:2}"; do
		[[ $word == *' '* ]] && line+=" \"$word\"" || line+=" $word"
	done
	printf '\n%s\n' "$line"
}

# ends STATUS WHO COMMAND...: show a command, run it, and keep its $output.
ends() {
	local status=0
	prompt "${@:2}"
	output=$(as "${@:2}" 2>&1) || status=$?
	[[ -z $output ]] || echo "$output"
	((status == $1)) || die "that should have ended with status $1, not $status"
}
works() { ends 0 "$@"; }
is_refused() { ends 2 "$@"; }

says() { grep -qE -- "$1" <<<"$output" || die "that should have said: $1"; }

# field NAME COMMAND...: print a top-level field of a perch command's JSON.
field() { as "$user" perch "${@:2}" --json | sed -nE "s/^  \"$1\": \"?([^\",]*)\"?,?\$/\1/p"; }

# await_server: wait for the server that logs to server.log, and set PERCH_URL.
await_server() {
	await "the server" grep -qE 'msg=serving|^perch: ' "$dir/server.log"
	PERCH_URL=$(sed -nE 's/.* msg=serving url=([^ ]+).*/\1/p' "$dir/server.log")
	[[ $PERCH_URL ]] || die "the server did not start"
	export PERCH_URL
}

ranks_are_ready() { (($(grep -c 'is ready' "$1") == $2)); }

check_charge() {
	local start released seconds charged available
	start=$(date -d "$(field start show 1)" +%s)
	released=$(date -d "$(field released_at show 1)" +%s)
	seconds=$((nodes * (released - start)))
	((released > start && released >= asked_at && released <= answered_at)) || die "the charge did not stop at the release"
	[[ $(field charged_node_seconds show 1) == "$seconds" ]] || die "the charge is not $seconds node-seconds"
	read -r charged available < <(LC_ALL=C awk -v s="$seconds" 'BEGIN { printf "%.6f %.6f\n", s / 3600, 100 - s / 3600 }' | sed -E 's/\.?0+( |$)/\1/g')
	[[ "$(field charged balance) $(field held balance) $(field available balance)" == "$charged 0 $available" ]] ||
		die "the project should have paid $charged, and have $available left"
	printf '\nThe project paid for %d nodes for %d s, which is %s node-hours, and not for the 8 hours asked.\n' \
		"$nodes" $((released - start)) "$charged"
}

play() {
	scene "An admin creates a project, and grants it 100 node-hours"
	works "$admin" perch project create climate --members "$user" ${account:+--account "$account"}
	works "$admin" perch grant climate 100

	scene "A user wants $nodes nodes now, but the site asks for five days' notice"
	is_refused "$user" perch request --nodes $nodes --start now --duration 8h
	says 'at least 5 days'
	works "$user" perch quote --nodes $nodes --duration 8h
	says 'cost +32 node-hours'

	scene "The admin waives the lead time, and approves"
	works "$admin" perch request --for "$user" --project climate --nodes $nodes --start now --duration 8h \
		--waive-lead-time "a deadline on Friday"
	says 'is pending'
	works "$admin" perch approve 1 --wait 2m
	as "$user" perch wait 1 --timeout 2m >/dev/null || die "the reservation did not start"
	output=$(scheduler_holds)
	printf '\n%s\n' "$output"
	says "$(field scheduler_name show 1)"

	make_busy

	scene "The user's job hangs"
	start_hung_job
	works "$user" perch inspect 1 stack --job "$job"
	check_stacks

	scene "The user has seen enough, and releases the nodes"
	is_refused "$user" perch release 1
	says "still has 1 job: $job"
	sleep 1 # charges are in whole seconds, and this one should not be 0
	asked_at=$(date +%s)
	works "$user" perch release 1 --force --wait 2m
	answered_at=$(date +%s)
	says 'is released'
	[[ -z $(scheduler_holds) ]] || die "the scheduler still holds the nodes"

	scene "The project has paid up to the release"
	works "$user" perch statement --from yesterday
	works "$user" perch audit --reservation 1
	says 'waived lead time: .*a deadline on Friday'
	check_charge
}
