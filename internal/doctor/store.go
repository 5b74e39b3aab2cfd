package doctor

import (
	"fmt"
	"strings"

	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

func checkStore(env *service.Env) Check {
	dir := env.Layout.Display(env.Layout.State)
	var damage store.Damage
	err := env.Store.Check()
	if err == nil {
		damage, err = env.Store.FindDamage()
	}
	if err != nil {
		return finding("store", Failure, err.Error(),
			"make "+dir+" writable and free some disk space; until then new results are not shortened")
	}
	findings, remedies := describeDamage(damage)
	if aside := env.Store.SetAside(); len(aside) > 0 {
		findings = append(findings, "a corrupt database was set aside as "+env.Layout.Display(aside[len(aside)-1]))
		remedies = append(remedies, "what could be read is in a new one, so delete the old one when you no longer want it")
	}
	if len(findings) > 0 {
		return finding("store", Warning, strings.Join(findings, "; "), strings.Join(remedies, "; "))
	}
	count, bytes := env.Store.OriginalsSize()
	detail := fmt.Sprintf("%s, with %s (%.1f MB)", dir, brief.Counted(count, "original"), float64(bytes+env.Store.IndexSize())/1e6)
	return Check{Name: "store", Status: OK, Detail: detail}
}

func describeDamage(damage store.Damage) (findings, remedies []string) {
	for _, kind := range []struct {
		ids          []string
		noun, remedy string
	}{
		{damage.Decisions, "damaged decision", "such a result is decided again, which may cost its conversation one cache miss"},
		{damage.Prunings, "damaged pruning", "what it pruned is sent again, which costs its conversation one cache miss"},
		{damage.Originals, "cut original", "a cut original is written again when its conversation is resumed"},
	} {
		if len(kind.ids) > 0 {
			findings = append(findings, fmt.Sprintf("%s, such as %s", brief.Counted(len(kind.ids), kind.noun), kind.ids[0]))
			remedies = append(remedies, kind.remedy)
		}
	}
	return findings, remedies
}
