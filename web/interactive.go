package web

import "perch/broker"

type interactivePage struct {
	Live, All []broker.Allocation
	Older     int64
}

func (v *visit) interactive() (err error) {
	var page interactivePage
	if page.Live, _, err = v.Broker.Allocations(v.ctx, v.who, true, broker.Page{Limit: broker.MaxPage}); err != nil {
		return err
	}
	if page.All, page.Older, err = v.Broker.Allocations(v.ctx, v.who, false, v.pageOf("all")); err != nil {
		return err
	}
	return v.show("interactive", view{Title: "Interactive allocations", Section: "interactive", Refresh: slowRefresh, Address: "/interactive", Page: page})
}

func (v *visit) endAllocation() error {
	return v.done(v.Broker.EndAllocation(v.ctx, v.who, v.id()), "/interactive", "ending")
}
