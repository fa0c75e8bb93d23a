package page

// Assets returns the shell's stylesheet and script, for a site that shows a
// Body in a page of its own.
func Assets() (style, script string) { return shellStyle, shellScript }
