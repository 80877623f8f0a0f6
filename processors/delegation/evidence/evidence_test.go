package evidence_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"strings"
	"testing"
	"time"

	snp "github.com/google/go-sev-guest/abi"
	snptest "github.com/google/go-sev-guest/testing"
	snpdata "github.com/google/go-sev-guest/verify/testdata"
	snptrust "github.com/google/go-sev-guest/verify/trust"
	tdx "github.com/google/go-tdx-guest/abi"
	tdxpb "github.com/google/go-tdx-guest/proto/tdx"
	tdxdata "github.com/google/go-tdx-guest/testing/testdata"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
	"example.com/sluice/processors/delegation/evidence"
	"example.com/sluice/processors/delegation/evidence/evidencetest"
)

var now = time.Date(2023, 7, 1, 0, 0, 0, 0, time.UTC) // when the libraries' samples were in date

// A platform signs a report's binding, and returns the roots to trust.
type platform func(r *ca2a.Report, debug bool) []byte

func fakeSNP(t *testing.T) platform {
	signer, err := snptest.DefaultTestOnlyCertChain("Milan-B1", now.Add(-time.Hour))
	testenv.Must(t, err)
	return func(r *ca2a.Report, debug bool) []byte {
		r.Platform, r.Measurement = ca2a.SEVSNP, "sha384:"+strings.Repeat("00", 48)
		binding := r.Binding()
		raw := snptest.CreateRawReport(&snptest.TestReportOptions{ReportData: binding[:]})
		r.Evidence, r.ChainPEM = raw[:snp.ReportSize], evidencetest.PEM(signer.Vcek)
		binary.LittleEndian.PutUint64(r.Evidence[8:], snp.SnpPolicyToBytes(snp.SnpPolicy{Debug: debug}))
		a, b, err := signer.Sign(snp.SignedComponent(r.Evidence))
		testenv.Must(t, err)
		testenv.Must(t, snp.SetSignature(a, b, r.Evidence))
		return evidencetest.PEM(signer.Ask, signer.Ark)
	}
}

func sampleQuote() (*tdxpb.QuoteV4, *tdxpb.QEReportCertificationData) {
	quote := ca2atest.Must(tdx.QuoteToProto(tdxdata.RawQuote)).(*tdxpb.QuoteV4)
	return quote, quote.SignedData.CertificationData.QeReportCertificationData
}

// fakeTDX signs the library's sample again, under certificates like Intel's.
func fakeTDX(r *ca2a.Report, debug bool) []byte {
	quote, qe := sampleQuote()
	intel := ca2atest.Must(evidence.Certificates(qe.PckCertificateChainData.PckCertChain))
	rootKey, middleKey, pckKey, key := evidencetest.NewKey(), evidencetest.NewKey(), evidencetest.NewKey(), evidencetest.NewKey()
	root := evidencetest.Certify(intel[2], nil, rootKey.Public(), rootKey)
	middle := evidencetest.Certify(intel[1], root, middleKey.Public(), rootKey)
	chain := evidencetest.PEM(evidencetest.Certify(intel[0], middle, pckKey.Public(), middleKey), middle, root)
	grown := uint32(len(chain)) - qe.PckCertificateChainData.Size
	qe.PckCertificateChainData.PckCertChain = chain
	for _, size := range []*uint32{&qe.PckCertificateChainData.Size, &quote.SignedData.CertificationData.Size, &quote.SignedDataSize} {
		*size += grown
	}
	sign := func(key *ecdsa.PrivateKey, parts ...[]byte) []byte {
		sum := sha256.Sum256(bytes.Join(parts, nil))
		a, b, _ := ecdsa.Sign(rand.Reader, key, sum[:])
		return append(a.FillBytes(make([]byte, 32)), b.FillBytes(make([]byte, 32))...)
	}
	r.Platform, r.Measurement = ca2a.TDX, "sha384:"+strings.Repeat("00", 48)
	binding, body := r.Binding(), quote.TdQuoteBody
	body.MrTd, body.ReportData = make([]byte, 48), append(binding[:], make([]byte, 32)...)
	if debug {
		body.TdAttributes[0] |= 1
	}
	quote.SignedData.EcdsaAttestationKey = ca2atest.Must(key.PublicKey.Bytes())[1:]
	vouched := sha256.Sum256(bytes.Join([][]byte{quote.SignedData.EcdsaAttestationKey, qe.QeAuthData.Data}, nil))
	copy(qe.QeReport.ReportData, vouched[:])
	qe.QeReportSignature = sign(pckKey, ca2atest.Must(tdx.EnclaveReportToAbiBytes(qe.QeReport)))
	quote.SignedData.Signature = sign(key, ca2atest.Must(tdx.HeaderToAbiBytes(quote.Header)), ca2atest.Must(tdx.TdQuoteBodyToAbiBytes(body)))
	r.Evidence = ca2atest.Must(tdx.QuoteToAbiBytes(quote))
	return evidencetest.PEM(root)
}

func fakeTPM(key crypto.Signer) platform {
	return func(r *ca2a.Report, _ bool) []byte {
		tpm := evidencetest.NewTPM(key)
		tpm.Attest(r, "software")
		return tpm.Root
	}
}

func TestSignedEvidence(t *testing.T) {
	stranger := string(fakeTPM(evidencetest.NewKey())(&ca2a.Report{}, false))
	for name, sign := range map[string]platform{
		"sev-snp": fakeSNP(t), "tdx": fakeTDX, "tpm ecdsa": fakeTPM(evidencetest.NewKey()), "tpm rsa": fakeTPM(ca2atest.Must(rsa.GenerateKey(rand.Reader, 2048))),
	} {
		t.Run(name, func(t *testing.T) {
			good := ca2a.Report{PublicKey: "key", Nonce: "nonce", Role: ca2a.RoleCaller}
			trusted := string(sign(&good, false))
			roots := evidence.Roots{good.Platform: trusted}
			if measurement, err := roots.Verifier(now)(&good); err != nil || measurement != good.Measurement {
				t.Fatalf("got %q, %v", measurement, err)
			}
			refuses := func(what string, roots evidence.Roots, at time.Time, change func(*ca2a.Report)) {
				report := good
				report.Evidence = bytes.Clone(good.Evidence)
				change(&report)
				if _, err := roots.Verifier(at)(&report); err == nil {
					t.Errorf("accepted %s", what)
				}
			}
			same := func(*ca2a.Report) {}
			refuses("another root", evidence.Roots{good.Platform: stranger}, now, same)
			refuses("another platform's root", evidence.Roots{"other": trusted}, now, same)
			refuses("expired certificates", roots, now.AddDate(50, 0, 0), same)
			refuses("another key", roots, now, func(r *ca2a.Report) { r.PublicKey = "other" })
			refuses("another nonce", roots, now, func(r *ca2a.Report) { r.Nonce = "other" })
			refuses("another role", roots, now, func(r *ca2a.Report) { r.Role = "" })
			refuses("another measurement", roots, now, func(r *ca2a.Report) { r.Measurement += "00" })
			refuses("a changed byte", roots, now, func(r *ca2a.Report) { r.Evidence[50] ^= 1 })
			refuses("a cut", roots, now, func(r *ca2a.Report) { r.Evidence = r.Evidence[:len(r.Evidence)/2] })
			refuses("no evidence", roots, now, func(r *ca2a.Report) { r.Evidence = nil })
			if good.Platform != ca2a.TPM {
				refuses("a guest that can be debugged", roots, now, func(r *ca2a.Report) { roots[r.Platform] = string(sign(r, true)) })
			}
		})
	}
}

// The samples come from real machines. They were not made for a cA2A key, so they can be read and must not pass.
func TestTheLibrariesSamples(t *testing.T) {
	_, qe := sampleQuote()
	roots := evidence.Roots{ca2a.SEVSNP: string(snptrust.AskArkMilanVcekBytes), ca2a.TDX: string(qe.PckCertificateChainData.PckCertChain)}
	for _, report := range []*ca2a.Report{
		{Platform: ca2a.SEVSNP, Evidence: snpdata.AttestationBytes[:snp.ReportSize], ChainPEM: evidencetest.PEM(&x509.Certificate{Raw: snpdata.VcekBytes})},
		{Platform: ca2a.TDX, Evidence: tdxdata.RawQuote},
	} {
		signed, err := roots.Read(report, now)
		if err != nil || len(signed.Measurement) != len("sha384:")+96 {
			t.Fatalf("%s: %+v, %v", report.Platform, signed, err)
		}
		report.Measurement = signed.Measurement
		if _, err := roots.Verifier(now)(report); err == nil || !strings.Contains(err.Error(), "not made for this key") {
			t.Errorf("%s: %v", report.Platform, err)
		}
	}
}
