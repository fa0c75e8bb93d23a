# What scripts/package and packaging/stage share. They run from the repository's root.
export CGO_ENABLED=0 GOFLAGS='-trimpath -buildvcs=false'
umask 022

die() { echo "${0##*/}: $*" >&2; exit 1; }

host=$(go env GOHOSTARCH)
VERSION=${VERSION:-$(sed -nE 's/^var version = "(.*)-dev"$/\1/p' cmd/perch/version.go)}
[[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9a-z.]+)?$ ]] || die "VERSION must be like 0.1.0 or 0.2.0-rc1, not '$VERSION'"
# With the commit's time on every file, one commit gives the same packages twice.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export VERSION SOURCE_DATE_EPOCH

# compiler ARCH: name the C compiler for amd64 or arm64.
compiler() {
	case $1 in
	"$host") echo "${CC:-cc}" ;;
	amd64) echo x86_64-linux-gnu-gcc ;;
	arm64) echo aarch64-linux-gnu-gcc ;;
	*) die "the architectures are amd64 and arm64, not '$1'" ;;
	esac
}
