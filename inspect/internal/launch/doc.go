// Package launch groups the checks of whether a job will start. It has no code of its own.
//
//   - ldd: which libraries a program loads, and why it would fail to
//   - batch: what a batch script would run
//   - preflight: both of those on every node, with files, room and limits
package launch
