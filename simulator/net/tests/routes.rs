use adetran_ir::{Interval, View};
use adetran_net::{Band, MAX_PES, Node, PeArray, PeCountError, Topology, each_message};

#[test]
fn bands_are_even_and_cover_indices_outside_the_region() {
    for (count, parts) in (1..20).flat_map(|count| (1..25).map(move |parts| (count, parts))) {
        let band = Band { axis: 0, indices: Interval::new(-2, count - 3), parts };
        let wider = Interval::new(-5, count);
        for index in wider.first..=wider.last {
            let holders =
                band.split(wider).filter(|(_, own)| own.covers(Interval::new(index, index)));
            assert_eq!(Vec::from_iter(holders.map(|(part, _)| part)), [band.owner(index)]);
        }
        assert_eq!(band.owner(-5), band.owner(-2));
        assert_eq!(band.owner(count), band.owner(count - 3));
        let short = count as u64 / parts as u64;
        assert!(band.split(band.indices).all(|(part, own)| part < parts && own.len() - short <= 1));
    }
}

#[test]
fn every_change_of_a_3d_view_takes_one_hop_and_moves_each_element_once() {
    let array = PeArray::new(Topology::HyperCross, 9).unwrap();
    let region = vec![Interval::new(1, 7), Interval::new(0, 4), Interval::new(1, 2)];
    let section = vec![Interval::new(0, 8), region[1], region[2], Interval::new(1, 5)];
    for (from, to) in [(0, 1), (1, 0), (1, 2), (2, 1), (2, 0), (0, 2)] {
        let mut elements = 0;
        let views = (View::Along(from), View::Along(to));
        each_message(array, &region, views, &section, &mut |message| {
            let corner: Vec<i64> = message.section.iter().map(|indices| indices.last).collect();
            let owner = |axis| array.distribution(&region, axis).owner(&corner);
            assert_eq!((message.from, message.to), (Node::Pe(owner(from)), Node::Pe(owner(to))));
            assert!(array.hops(owner(from), owner(to)) <= 1);
            elements += message.elements();
        });
        assert_eq!(elements, 9 * 5 * 2 * 5);
    }
}

#[test]
fn a_relay_shares_a_buffer_with_both_ends() {
    let array = PeArray::new(Topology::HyperCross, 16).unwrap();
    assert_eq!(array.relay(1, 2 * 4 + 3), Some(4 + 2));
    for (from, to) in (0..16).flat_map(|from| (0..16).map(move |to| (from, to))) {
        if let Some(relay) = array.relay(from, to) {
            assert_eq!((array.hops(from, relay), array.hops(relay, to)), (1, 1));
        }
    }
}

#[test]
fn impossible_pe_counts_are_refused() {
    let message = PeArray::new(Topology::HyperCross, 10).unwrap_err().to_string();
    assert!(message.ends_with("not 10; try 9 or 16"), "{message}");
    for pes in [0, MAX_PES + 1] {
        assert_eq!(PeArray::new(Topology::Row, pes), Err(PeCountError::OutOfRange(pes)));
    }
}

#[test]
fn a_switch_has_slabs_until_there_are_more_pes_than_planes() {
    let region = [Interval::new(1, 8); 3];
    for (pes, rows, columns) in [(8, 1, 8), (16, 2, 8), (64, 8, 8)] {
        let owners = PeArray::new(Topology::Switch, pes).unwrap().distribution(&region, 0);
        assert_eq!((owners.rows.unwrap().parts, owners.columns.parts), (rows, columns));
    }
}
