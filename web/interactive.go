package web

import (
	"perch/broker/interactive"
	"perch/broker/store"
)

type interactivePage struct {
	Live, All []interactive.Allocation
	Older     int64
}

func (v *visit) interactive() (err error) {
	var page interactivePage
	if page.Live, _, err = v.Broker.Interactive.List(v.ctx, v.who, true, store.Page{Limit: store.MaxPage}); err != nil {
		return err
	}
	if page.All, page.Older, err = v.Broker.Interactive.List(v.ctx, v.who, false, v.pageOf("all")); err != nil {
		return err
	}
	return v.show("interactive", view{Title: "Interactive allocations", Section: "interactive", Refresh: slowRefresh, Address: "/interactive", Page: page})
}

func (v *visit) endAllocation() error {
	return v.done(v.Broker.Interactive.End(v.ctx, v.who, v.id()), "/interactive", "ending")
}
