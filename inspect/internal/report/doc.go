// Package report groups what the reports of all kinds share. It has no code of its own.
//
//   - finding: one thing that is wrong, with advice
//   - page: a report as one HTML file
//   - rankset: sets of ranks, as ranges
//   - secret: masking passwords and tokens
package report
