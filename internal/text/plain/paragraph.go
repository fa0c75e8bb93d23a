package plain

import "strings"

var lineBreaks = strings.NewReplacer("\r\n", "\n> ", "\n", "\n> ", "\u2028", "\n> ", "\u2029", "\n> ")

// Paragraph is Lines with each further line marked as a quotation, so that a
// user's text in a message cannot pass for lines of the message's own.
func Paragraph(s string) string { return Lines(lineBreaks.Replace(strings.TrimSpace(s))) }
