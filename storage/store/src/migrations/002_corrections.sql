-- The last step to format 2, once each row of `feedback` has the collections that its question was asked in.

-- A correction that rests on a document which its asker could not see moves to the first passage that they were shown.
UPDATE feedback
SET (source, passage) = (SELECT source, passage FROM answer_passages WHERE answer = feedback.answer AND position = 0)
WHERE correction IS NOT NULL
    AND source NOT IN (SELECT source FROM answer_passages WHERE answer = feedback.answer)
    AND NOT instr(
        char(10) || collections || char(10),
        char(10) || (SELECT collection FROM files WHERE files.source = feedback.source) || char(10)
    );

UPDATE feedback SET audience = iif(source IS NULL, collections, '');
