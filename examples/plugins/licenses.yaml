apiVersion: dovetail/v1
kind: Scenario
description: Two people ask for the last seat.
bounds: {pauses: 0, staleReads: 1}
check: [seats-within-license, free-seats-are-granted]
expect: {seats-within-license: violated}
variants:
  fixed:
    behaviors: {recordHolders: true}
    bounds: {pauses: 1, faults: {restart: 1, lostReply: 1}, total: 3}
---
{apiVersion: example.com/v1, kind: License, metadata: {name: cad}, spec: {seats: 1}}
---
{apiVersion: example.com/v1, kind: Seat, metadata: {name: first}, spec: {license: cad}}
---
{apiVersion: example.com/v1, kind: Seat, metadata: {name: second}, spec: {license: cad}}
