package web

import (
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize"

	"perch/inspect"
	"perch/internal/text/plain"
)

// outputPiece is one reading of a job's output, for the page or its script.
type outputPiece struct {
	screen
	Next     int64 `json:"next"`
	Finished bool  `json:"finished"`
	// Status is the job's state, and Empty says why there may be no text.
	Status string `json:"status"`
	Empty  string `json:"empty"`
	Path   string `json:"path"`
}

type outputPage struct {
	outputPiece
	Apart, Queued bool
	Reservation   int64
	Job           string
}

func newOutputPiece(o inspect.Output, from int64) outputPiece {
	written := o.Text
	if !o.Finished {
		written = withoutIncompleteEnd(written)
	}
	p := outputPiece{screen: newScreen(written), Next: o.Next - int64(len(o.Text)-len(written)), Finished: o.Finished, Path: o.Path}
	var mark string
	switch {
	case o.Missing || o.Queued || o.Withheld != "":
		p.Next = from
	case o.Offset > from:
		mark = fmt.Sprintf("[%s not shown]\n", humanize.IBytes(uint64(o.Offset-from)))
	case o.Offset < from:
		mark = "[the file was begun again]\n"
	}
	if mark != "" && from > 0 {
		mark = "\n" + mark
	}
	p.Text, p.Redraws = mark+p.Text, p.Redraws && mark == ""

	p.Status, p.Empty = "The job is running.", "Nothing has been written."
	switch {
	case o.Queued:
		p.Status, p.Empty = "The job waits in the queue.", "Its output will show here once it starts."
	case o.Finished:
		p.Status = "The job has ended."
		if o.Missing {
			p.Empty = "This file does not exist on the server’s host."
		}
	case o.Missing:
		p.Empty = "This file does not exist on the server’s host. Some schedulers deliver it only when the job ends."
	}
	if o.Withheld != "" {
		p.Status, p.Empty = p.Status+" "+plain.Sentence("the file is not shown: "+o.Withheld), ""
	}
	return p
}

func (v *visit) readOutput() (outputPage, error) {
	f := v.fields()
	from := max(0, number(f.text("from")))
	o, err := v.Broker.Inspections.Output(v.ctx, v.who, v.id(), f.text("job"), inspect.OutputOptions{From: from, Errors: f.ticked("errors")})
	return outputPage{newOutputPiece(o, from), o.Apart, o.Queued, v.id(), f.text("job")}, err
}

func (v *visit) output() error {
	page, err := v.readOutput()
	if err != nil {
		return err
	}
	return v.show("output", view{Title: "Output of job " + page.Job, Section: "home", Page: page})
}

// moreOutput is what the output page's script asks for.
func (v *visit) moreOutput() error {
	page, err := v.readOutput()
	if err != nil {
		refused := v.explain(err)
		return v.c.String(errorPages[refused.Class].status, plain.Sentence(refused.Message))
	}
	return v.c.JSON(http.StatusOK, page.outputPiece)
}
