package web

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"perch/inspect"
	"perch/internal/plain"
)

type outputPage struct {
	inspect.Output
	Reservation int64
	Job         string
}

func (v *visit) readOutput() (outputPage, error) {
	f := v.fields()
	from := number(f.text("from"))
	o, err := v.Broker.Output(v.ctx, v.who, v.id(), f.text("job"), inspect.OutputOptions{From: from, Errors: f.ticked("errors")})
	o.Text = plain.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(o.Text))
	switch {
	case o.Offset > from:
		o.Text = fmt.Sprintf("[%s not shown]\n%s", humanize.IBytes(uint64(o.Offset-from)), o.Text)
	case o.Offset < from && !o.Missing:
		o.Text = "[the file was begun again]\n" + o.Text
	}
	return outputPage{o, v.id(), f.text("job")}, err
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
		return v.c.String(troubles[refused.Class].status, plain.Sentence(refused.Message))
	}
	return v.c.JSON(http.StatusOK, page.Output)
}
