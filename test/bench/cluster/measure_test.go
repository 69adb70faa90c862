package cluster

import (
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// A cost is in seconds. cpu is that of all processes: the API server, etcd, serve and the benchmark.
type cost struct{ wall, cpu float64 }

// measure waits until what came before has died down, and returns a function for the cost since then.
func measure(b testing.TB) func() cost {
	const window, quiet = 500 * time.Millisecond, 0.15
	for before := math.Inf(-1); cpuSeconds(b)-before > quiet; time.Sleep(window) {
		before = cpuSeconds(b)
	}
	cpu, began := cpuSeconds(b), time.Now()
	return func() cost { return cost{time.Since(began).Seconds(), cpuSeconds(b) - cpu} }
}

func cpuSeconds(b testing.TB) (sum float64) {
	all, err := procfs.AllProcs()
	if err != nil {
		b.Skip("CPU time is read from Linux's /proc")
	}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && (stat.PID == os.Getpid() || stat.PPID == os.Getpid()) {
			sum += stat.CPUTime()
		}
	}
	return sum
}

// peakMiB is the high-water mark of resident memory, the binary's own pages included.
func peakMiB(b testing.TB, process *os.Process) float64 {
	p, err := procfs.NewProc(process.Pid)
	must(b, err)
	status, err := p.NewStatus()
	must(b, err)
	return float64(status.VmHWM) / (1 << 20)
}

func quantile(values []float64, q float64) float64 {
	values = slices.Sorted(slices.Values(values))
	at := q * float64(len(values)-1)
	low := int(at)
	return values[low] + (at-float64(low))*(values[min(low+1, len(values)-1)]-values[low])
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// reportRatio reports the ratios of two sides, round by round.
func reportRatio(b *testing.B, unit string, over, under []float64) {
	ratios := make([]float64, len(over))
	for i := range ratios {
		ratios[i] = over[i] / under[i]
	}
	b.ReportMetric(median(ratios), unit)
	b.ReportMetric(quantile(ratios, 0.25), unit+"-q1")
	b.ReportMetric(quantile(ratios, 0.75), unit+"-q3")
}
