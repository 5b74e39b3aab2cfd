package service

import (
	"os"

	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/config"
)

// Scorer gives the scorer that the settings name. A key alone never selects Jev.
func (e *Env) Scorer() prune.Scorer {
	settings := e.Config.History
	if settings.Scorer != "jev" {
		return prune.Local{}
	}
	address, _ := config.ParseBaseURL(settings.JevURL) // loading has checked it
	return prune.Jev{Address: address, Key: os.Getenv("TYPESAFE_API_KEY"), MaxStateTokens: settings.MaxStateTokens, Transport: e.Transport()}
}

// Pruning gives the user's pruning settings with a scorer, whether or not they have turned it on.
func (e *Env) Pruning(scorer prune.Scorer) *prune.Policy {
	prices := e.Prices()
	return &prune.Policy{Settings: e.Config.History, Scorer: scorer, WritePremium: prices.WritePremium, ContextTokens: prices.ContextTokens}
}
