package main

import (
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
)

// newLogger gives each line to keep, as JSON.
func newLogger(keep func(line string)) logr.Logger {
	formatter := funcr.NewJSON(keep, funcr.Options{
		Verbosity:       1,
		LogTimestamp:    true,
		TimestampFormat: time.TimeOnly,
		RenderArgsHook:  spellQuantities,
	})
	return logr.New(lazySink{LogSink: formatter.GetSink()})
}

// A lazySink formats a logger's values only when it logs. Each reconcile adds some, and most never do.
type lazySink struct {
	logr.LogSink
	values []any
}

func (s lazySink) WithValues(values ...any) logr.LogSink {
	return lazySink{s.LogSink, slices.Concat(s.values, values)}
}

func (s lazySink) WithName(name string) logr.LogSink {
	return lazySink{s.LogSink.WithName(name), s.values}
}

func (s lazySink) Info(level int, message string, values ...any) {
	s.LogSink.Info(level, message, slices.Concat(s.values, values)...)
}

func (s lazySink) Error(err error, message string, values ...any) {
	s.LogSink.Error(err, message, slices.Concat(s.values, values)...)
}

// spellQuantities writes resources as Karpenter's own logger does. This one would see only their exported fields.
func spellQuantities(keysAndValues []any) []any {
	for i, each := range keysAndValues {
		if resources, ok := each.(corev1.ResourceList); ok {
			var spelled map[string]string
			if convert(resources, &spelled) == nil {
				keysAndValues[i] = spelled
			}
		}
	}
	return keysAndValues
}
