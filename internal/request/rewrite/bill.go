package rewrite

import "everestagi.com/everest/internal/request/ledger"

// bill lists what the request carries, for the ledger. The response completes it.
func (w *walk) bill(pruned ledger.Pruned) ledger.Bill {
	bill := ledger.Bill{
		Run: w.decider.run, Conversation: w.history.ID, RecordTime: w.options.Pruning != nil,
		Model: w.request.Model, Subscription: w.request.Subscription, Pruned: pruned,
	}
	for position, result := range w.history.Results {
		if saving := result.StubSaving(); saving != nil {
			bill.Stubs = append(bill.Stubs, saving)
		}
		if result.Decision != nil && result.Decision.AffectsBill() {
			item := ledger.Item{Decision: result.Decision, IsNew: position >= w.firstNew, CallArguments: result.Call.Arguments}
			bill.Items = append(bill.Items, item)
		}
	}
	return bill
}
