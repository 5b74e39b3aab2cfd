package codex

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/service"
	everest "everestagi.com/everest/internal/state/config"
)

// A tuning is a setting that makes Codex cheaper.
type tuning struct {
	agent.Tuning
	isOn func(everest.Config) bool
	// alongside are further settings that must have the same value.
	alongside []string
	// rivals are those that show, like the others, that the user has made a choice of their own.
	rivals []string
}

const scriptYield = "features.code_mode.default_exec_yield_time_ms"

var tunings = []tuning{
	{
		Tuning: agent.Tuning{
			Setting: scriptYield, Value: strconv.FormatInt(unwrap.LongYield.Milliseconds(), 10),
			Reason: "a long script ends in one request, with no poll", Switch: "codex.long_scripts",
		},
		isOn: func(c everest.Config) bool { return c.Codex.LongScripts },
	},
	{
		Tuning: agent.Tuning{
			Setting: "features.multi_agent_v2.min_wait_timeout_ms", Value: strconv.FormatInt(unwrap.LongAgentWait.Milliseconds(), 10),
			Reason: "a wait for a sub-agent needs fewer requests", Switch: "codex.long_agent_waits",
		},
		isOn:      func(c everest.Config) bool { return c.Codex.LongAgentWaits },
		alongside: []string{"features.multi_agent_v2.default_wait_timeout_ms"},
		rivals:    []string{"features.multi_agent_v2.max_wait_timeout_ms"},
	},
	{
		// A model with a context of 272,000 tokens compacts here anyway.
		Tuning: agent.Tuning{
			Setting: "model_auto_compact_token_limit", Value: "244800",
			Reason: "a prompt of over 272,000 tokens costs double", Switch: "codex.below_price_step",
		},
		isOn:   func(c everest.Config) bool { return c.Codex.BelowPriceStep && c.Level == everest.Max },
		rivals: []string{"model_context_window", "model_provider"},
	},
}

// chooseTunings gives those that Everest is to pass, and the flags for them.
func chooseTunings(config layers, program, project string, env *service.Env) (chosen []agent.Tuning, flags []string) {
	config, err := config.withProject(project)
	if err != nil || !agent.MayTune(env, ownDialect.Name, project) {
		return nil, nil
	}
	isSet := func(key string) bool {
		value := config.lookup(strings.Split(key, ".")...)
		return value != nil && value != "openai"
	}
	for _, each := range tunings {
		keys := append([]string{each.Setting}, each.alongside...)
		if !each.isOn(env.Config) || slices.ContainsFunc(slices.Concat(keys, each.rivals), isSet) {
			continue
		}
		var own []string
		for _, key := range keys {
			own = append(own, "-c", key+"="+each.Value)
		}
		// A feature's table would take the place of a plain true or false.
		if feature := strings.Split(each.Setting, "."); len(feature) == 3 {
			if isEnabled, isPlain := config.lookup(feature[:2]...).(bool); isPlain {
				own = append(own, "-c", fmt.Sprintf("features.%s.enabled=%t", feature[1], isEnabled))
			}
		}
		// A Codex that does not know a feature's setting refuses to start.
		probe := agent.Probe{Program: cmp.Or(program, "codex"), Args: append(slices.Clone(own), "features", "list"), HomeVariable: "CODEX_HOME"}
		if answer, _ := probe.Ask(env.Layout); answer.Succeeded { // a program that is not there has not
			each.Agent = ownDialect.Name
			chosen = append(chosen, each.Tuning)
			flags = append(flags, own...)
		}
	}
	return chosen, flags
}

// withProject adds the repository's own settings, as the weakest. For a tuning it only matters that there are any.
func (l layers) withProject(project string) (layers, error) {
	for _, dir := range settings.UpToRepository(project) {
		layer, err := readTOML(filepath.Join(dir, ".codex", "config.toml"))
		if err != nil {
			return nil, err
		}
		l = slices.Insert(slices.Clone(l), 0, layer)
	}
	return l, nil
}

func tuningsNow(env *service.Env) []agent.Tuning {
	config, err := loadLayers(folder(env.Layout.Home), agent.CommandLine{})
	if err != nil {
		return nil
	}
	project, _ := os.Getwd()
	chosen, _ := chooseTunings(config, "", project, env)
	return chosen
}
