package e2e

import (
	"cmp"
	"context"
	"flag"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"brine/internal/accept"
	"brine/internal/client"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

var recordWire = flag.Bool("record-wire", false, "record the Salt in SALT_BIN for internal/wire's replay test")

func TestRecordWireTraffic(t *testing.T) {
	if !*recordWire {
		t.Skip("runs only with -record-wire")
	}
	f := newFleet(t)
	f.masterBin, f.minionBin = saltBin(t), saltBin(t)
	recording := value.NewDict()
	recordStockMaster(t, f, recording)
	recordStockMinion(t, f, recording)
	release := strings.Fields(execute(t, filepath.Join(f.masterBin, "salt"), "--version").stdout)[1]
	packed, err := value.Pack(recording)
	testfleet.Must(t, err)
	testfleet.Write(t, "../internal/wire/testdata/salt-"+release+".msgpack", string(packed))
}

func (f *fleet) read(name string) value.Value {
	text, err := os.ReadFile(filepath.Join(f.dir, name))
	testfleet.Must(f.t, err)
	return value.Bytes(text)
}

// recordStockMaster plays a minion, with each pair of algorithms.
func recordStockMaster(t *testing.T, f *fleet, recording *value.Dict) {
	f.write("pillar/top.sls", "base: {'*': [data]}\n")
	f.write("pillar/data.sls", "z: 1\n1: one\n")
	m := f.signingMaster("m1")
	dial := func(port string) net.Conn {
		conn, err := net.Dial("tcp", net.JoinHostPort(m.address, port))
		testfleet.Must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	requests, err := wire.NewRequester(t.Context(), dial(requestPort), zmtp.Heartbeat{})
	testfleet.Must(t, err)
	exchange := func(request *value.Dict, err error) value.Value {
		testfleet.Must(t, err)
		reply, err := requests.Exchange(t.Context(), request, testfleet.Patience)
		testfleet.Must(t, err)
		return reply
	}
	signIns := value.NewList()
	var session wire.Session
	for _, algorithms := range []wire.Algorithms{{Encryption: wire.OAEPSHA1, Signing: wire.PKCS1SHA1}, {Encryption: wire.OAEPSHA224, Signing: wire.PKCS1SHA224}} {
		attempt := wire.NewSignIn(wire.NewIdentity("web1", testfleet.Key(t, "minion"), algorithms), wire.Trust{Pinned: testfleet.Key(t, "m1").Public, Signer: testfleet.Key(t, "signer").Public.RSA})
		reply := exchange(attempt.Request())
		session, err = attempt.Finish(reply)
		testfleet.Must(t, err)
		envelope, nonce, err := session.SealRequest(value.NewDict().SetStr("cmd", "_pillar").Set("grains", value.NewDict()).SetStr("ver", "2"), time.Now())
		signIns.Append(value.NewDict().SetStr("enc_algo", string(algorithms.Encryption)).SetStr("sig_algo", string(algorithms.Signing)).
			SetStr("nonce", attempt.Nonce).SetStr("token", attempt.Token).Set("reply", reply).SetStr("pillar_nonce", nonce).Set("pillar", exchange(envelope, err)))
	}
	publications, err := zmtp.Open(dial(publishPort), zmtp.Options{Role: zmtp.Subscribe})
	testfleet.Must(t, err)
	testfleet.Must(t, cmp.Or(publications.Send(wire.Subscription("")), publications.Ping()))
	_, _ = publications.ReceiveOrPong()
	_, err = m.client.Publish(t.Context(), client.Job{Target: value.Str("web*"), Fun: value.Str("test.echo"), Arg: []value.Value{value.Str("héllo")}})
	testfleet.Must(t, err)
	frames, err := publications.Receive()
	testfleet.Must(t, err)
	testfleet.WriteKey(t, filepath.Join(f.dir, "minion"), testfleet.Key(t, "minion"))
	fingerprints, _ := m.json("salt-key", "-F").(*value.Dict)
	recording.Set("sign_ins", signIns).Set("publication", value.Bytes(frames[0])).Set("minion.pem", f.read("minion.pem")).
		Set("master.pub", f.read("m1/pki/master.pub")).Set("master_sign.pub", f.read("m1/pki/master_sign.pub")).
		SetStr("fingerprint", cmp.Or(fingerprints.Dict("local").Str("master.pub"), fingerprints.Dict("local").Str("m1.pub"))) // 3008 names it by its id
}

// recordStockMinion plays a master, up to a salt-call's first sealed request.
func recordStockMinion(t *testing.T, f *fleet, recording *value.Dict) {
	address, own := newAddress(), testfleet.Key(t, "master")
	listener, err := net.Listen("tcp", net.JoinHostPort(address, requestPort))
	testfleet.Must(t, err)
	const sessionText = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8gISIjJCUmJygpKissLS4vMDEyMzQ1Njc="
	admission := wire.Admission{Minion: testfleet.Key(t, "minion").Public.RSA, Shared: wire.NewSharedKey(own.Private)}
	admission.Session, _ = wire.ParseKey(sessionText)
	admission.PublishPort, _ = strconv.Atoi(requestPort) // any port that takes a connection
	ctx, done := context.WithTimeout(t.Context(), testfleet.Patience)
	defer done()
	f.minion("web2", "", address)
	requests := make(chan [2]value.Value, 100)
	accept.Serve(ctx, listener, slog.Default(), func(socket net.Conn) {
		conn, err := zmtp.Open(socket, zmtp.Options{Role: zmtp.Router})
		for err == nil {
			var frames [][]byte
			if frames, err = conn.Receive(); err != nil {
				return
			}
			envelope, _ := wire.UnpackDict(frames[1])
			if requests <- [2]value.Value{envelope.Get("enc"), value.Bytes(frames[1])}; envelope.Str("enc") == "aes" {
				done()
				return
			}
			request, _ := wire.ParseSignIn(envelope.Dict("load"))
			reply, _ := request.Accept(own, admission)
			packed, _ := value.Pack(reply)
			err = conn.Send(nil, packed)
		}
	})
	close(requests)
	for request := range requests {
		recording.Set("request_"+value.Text(request[0]), request[1])
	}
	recording.SetStr("session", sessionText)
}
