package autoscaler

import (
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"
)

// This file holds a recommendation back, by the windows and the rates of an autoscaler's behavior.

const defaultDownWindow = 300

// rules returns nil for an autoscaler without a behavior.
func (p *pass) rules(isUp bool) *autoscalingv2.HPAScalingRules {
	switch behavior := p.autoscaler.Spec.Behavior; {
	case behavior == nil:
		return nil
	case isUp:
		return behavior.ScaleUp
	default:
		return behavior.ScaleDown
	}
}

// restrain returns the size that may be taken now, and has the autoscaler looked at again when that can change.
func (p *pass) restrain(recommended int32) int32 {
	p.memory.recommend(recommended, p.Now.Unix())
	bounded := func(size int32) int32 { return min(max(size, p.fewest()), p.autoscaler.Spec.MaxReplicas) }
	goal, isUp := bounded(recommended), recommended > p.current

	stable := recommended
	if goal != p.current {
		stable = p.stabilize(recommended, isUp)
	}
	switch {
	case stable == recommended:
		p.set(autoscalingv2.AbleToScale, true, "ReadyForNewScale", "recommended size matches current size")
	case isUp:
		p.set(autoscalingv2.AbleToScale, true, "ScaleUpStabilized", "recent recommendations were lower than current one, applying the lowest recent recommendation")
	default:
		p.set(autoscalingv2.AbleToScale, true, "ScaleDownStabilized", "recent recommendations were higher than current one, applying the highest recent recommendation")
	}

	allowed := bounded(stable)
	if allowed != p.current {
		allowed = p.pace(allowed, isUp)
	}
	switch {
	case allowed != bounded(stable) && isUp:
		p.set(autoscalingv2.ScalingLimited, true, "ScaleUpLimit", "the desired replica count is increasing faster than the maximum scale rate")
	case allowed != bounded(stable):
		p.set(autoscalingv2.ScalingLimited, true, "ScaleDownLimit", "the desired replica count is decreasing faster than the maximum scale rate")
	case allowed < stable:
		p.set(autoscalingv2.ScalingLimited, true, "TooManyReplicas", "the desired replica count is more than the maximum replica count")
	case allowed > stable:
		p.set(autoscalingv2.ScalingLimited, true, "TooFewReplicas", "the desired replica count is less than the minimum replica count")
	default:
		p.set(autoscalingv2.ScalingLimited, false, "DesiredWithinRange", "the desired count is within the acceptable range")
	}
	return allowed
}

// stabilize goes from the current size towards the recommended one only as far as every recommendation of the window does.
func (p *pass) stabilize(recommended int32, isUp bool) int32 {
	window := int32(defaultDownWindow)
	if isUp {
		window = 0
	}
	if rules := p.rules(isUp); rules != nil {
		window = ptr.Deref(rules.StabilizationWindowSeconds, window)
	}
	stable := recommended
	for size, until := range p.memory.Recommended {
		if size == recommended || size < recommended != isUp || p.Reached(time.Unix(until+int64(window), 0)) {
			continue
		}
		if isUp {
			stable = min(stable, max(size, p.current))
		} else {
			stable = max(stable, min(size, p.current))
		}
	}
	return stable
}

// pace goes from the current size towards a wanted one only as far as the policies allow.
func (p *pass) pace(wanted int32, isUp bool) int32 {
	rules := p.rules(isUp)
	switch {
	case rules == nil && isUp:
		return int32(min(int64(wanted), max(2*int64(p.current), 4)))
	case rules == nil || len(rules.Policies) == 0:
		return wanted
	}
	// All is reckoned as a distance from the current size, so that one rule serves both directions.
	direction := -1.0
	if isUp {
		direction = 1
	}
	distances, openings := make([]float64, len(rules.Policies)), []time.Time(nil)
	for i, policy := range rules.Policies {
		start := float64(p.current)
		for _, past := range p.memory.Steps {
			if over := time.Unix(past.At+int64(policy.PeriodSeconds), 0); over.After(p.Now.Time) {
				start, openings = start-float64(past.Added), append(openings, over)
			}
		}
		distances[i] = direction * (furthest(policy, start, direction) - float64(p.current))
	}
	var distance float64
	switch ptr.Deref(rules.SelectPolicy, autoscalingv2.MaxChangePolicySelect) {
	case autoscalingv2.MaxChangePolicySelect:
		distance = slices.Max(distances)
	case autoscalingv2.MinChangePolicySelect:
		distance = slices.Min(distances)
	}
	if distance >= direction*float64(wanted-p.current) {
		return wanted
	}
	for _, opening := range openings {
		p.Reached(opening)
	}
	return p.current + int32(direction*max(distance, 0))
}

// furthest returns the size that a policy allows in a period that began with another. A part of a Pod counts as one.
func furthest(policy autoscalingv2.HPAScalingPolicy, start, direction float64) float64 {
	if policy.Type == autoscalingv2.PodsScalingPolicy {
		return start + direction*float64(policy.Value)
	}
	return direction * math.Ceil(direction*start*(1+direction*float64(policy.Value)/100))
}
