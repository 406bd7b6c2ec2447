//! How a step's prompts are grouped for adding up their gradients. A cluster's workers get a share each time.

/// A gradient costs about as much to send as a short prompt does to compute.
const PROMPTS_IN_A_SHARE: usize = 4;
const LEAST_SHARES: usize = 4;

/// For decoders that take one prompt at a time. It depends on no machine, and so neither does the sum's rounding.
pub fn count_for(prompts: usize) -> usize {
    prompts.div_ceil(PROMPTS_IN_A_SHARE).next_multiple_of(2).max(LEAST_SHARES)
}

/// Each item goes to the share that has the fewest tokens so far. No share is empty.
pub fn deal<T: Clone>(items: &[T], count: usize, tokens: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let mut shares = vec![(0, Vec::new()); count.min(items.len())];
    for item in items {
        if let Some((total, share)) = shares.iter_mut().min_by_key(|(total, _)| *total) {
            *total += tokens(item);
            share.push(item.clone());
        }
    }
    shares.into_iter().map(|(_, share)| share).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::deal;

    #[test]
    fn shares_hold_every_item_once_and_differ_by_no_more_than_the_longest() {
        for seed in 0..200 {
            let mut random = ragwell_core::random(seed, "shares", 0);
            let mut items = Vec::from_iter((0..random.random_range(1..40)).map(|_| random.random_range(1..1000usize)));
            assert_eq!(deal(&items, items.len(), |&item| item).concat(), items);
            let shares = deal(&items, random.random_range(1..10), |&item| item);
            let mut totals = Vec::from_iter(shares.iter().map(|share| share.iter().sum::<usize>()));
            let mut dealt = shares.concat();
            [&mut items, &mut totals, &mut dealt].into_iter().for_each(|list| list.sort_unstable());
            assert!(dealt == items && totals[0] > 0 && totals[totals.len() - 1] - totals[0] <= items[items.len() - 1]);
        }
    }
}
