// Package process groups the tools that treat ranks as plain processes. It has no code of its own.
//
//   - ps: each rank's state, CPU, memory and files
//   - watch: the same over time
//   - execute: a user's command beside the ranks
package process
