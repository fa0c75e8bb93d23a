package web

import (
	"perch/accounting"
	"perch/broker"
)

func (v *visit) extend() error {
	f := v.fields()
	extension := broker.Extension{By: f.length("duration"), Override: f.text("override")}
	if f.err != nil {
		return f.err
	}
	_, err := v.Broker.Extend(v.ctx, v.who, v.id(), extension)
	return v.changed(err, "extended")
}

func (v *visit) snooze() error {
	f := v.fields()
	length := f.length("duration")
	if f.err != nil {
		return f.err
	}
	_, err := v.Broker.Snooze(v.ctx, v.who, v.id(), length)
	return v.changed(err, "snoozed")
}

func (v *visit) share() error {
	f := v.fields()
	if len(f.names("add"))+len(f.names("remove")) == 0 {
		return nothingEdited()
	}
	_, err := v.Broker.Share(v.ctx, v.who, v.id(), f.names("add"), f.names("remove"))
	return v.changed(err, "shared")
}

func (v *visit) changeTerms() error {
	f := v.fields()
	return v.edit(f, broker.Edit{Terms: f.terms()}, "changed")
}

func (v *visit) changeSettings() error {
	f := v.fields()
	return v.edit(f, broker.Edit{
		Reason: ifEdited(f, "reason", f.text), Program: ifEdited(f, "program", f.text),
		WatchHangs: ifEdited(f, "watch_hangs", f.ticked), AutoRelease: ifEdited(f, "auto_release", f.length),
	}, "saved")
}

func (v *visit) edit(f *fields, edit broker.Edit, c confirmation) error {
	if f.err != nil {
		return f.err
	}
	if edit == (broker.Edit{}) {
		return nothingEdited()
	}
	_, err := v.Broker.Edit(v.ctx, v.who, v.id(), edit)
	return v.changed(err, c)
}

func (v *visit) refund() error {
	r, err := v.Broker.Reservation(v.ctx, v.who, v.id())
	if err != nil {
		return err
	}
	f := v.fields()
	var part accounting.Amount // zero is all that is left, which the page shows rounded
	if f.text("amount") != amount(r.Net()) || r.Net().Rounded() == 0 {
		part = f.amount("amount")
	}
	if f.err != nil {
		return f.err
	}
	_, err = v.Broker.Refund(v.ctx, v.who, v.id(), part, f.text("reason"))
	return v.changed(err, "refunded")
}
