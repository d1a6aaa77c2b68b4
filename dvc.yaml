# Each stage runs one notebook through papermill. `foreach` gives every profile its own entries in
# dvc.lock, so switching back to one reruns nothing. Outputs persist, so that a stage which fails
# loses nothing; rcot.pipeline.Stage replaces them, and reuses only what it would make again.
# Every stage also rewrites reports/<profile>/index.html, which is therefore no one stage's output.
# No stage watches rcot's code. Each watches the numbers in areas.py of the areas that it depends on.
stages:
  check:
    cmd: python -m rcot.pipeline
    deps:
      - params.yaml

  # A file for each notebook, with a hash of its code cells, of your own modules that it imports, and
  # of the datasets and models that its settings name. Add any of those that lie elsewhere to these
  # deps. It also writes each profile out in full, with all that it extends; the other stages watch
  # their settings there.
  sources:
    cmd: python -m rcot.pipeline sources
    params:
      - rcot/runtime/areas.py: [DATA]
    deps:
      - notebooks
      - data
      - params.yaml
    outs:
      - runs/sources: {cache: false}
      - runs/params.json: {cache: false}

  data:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline data ${item}
      params:
        - rcot/runtime/areas.py: [DATA]
        - runs/params.json:
            - ${item}.seed
            - ${item}.data
      deps:
        - runs/sources/01_data_prep.txt
        - ${videos}
      outs:
        - runs/${item}/data: {persist: true}
        - reports/${item}/01_data_prep.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/data.json: {persist: true, cache: false}
        - reports/${item}/data.json: {persist: true, cache: false}

  base:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline base ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING]
        - runs/params.json:
            - ${item}.seed
            - ${item}.view
            - ${item}.base
      deps:
        - runs/sources/02_nano_base.txt
      outs:
        - runs/${item}/base: {persist: true}
        - reports/${item}/02_nano_base.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/base.json: {persist: true, cache: false}

  cot:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline cot ${item}
      params:
        - rcot/runtime/areas.py: [DATA]
        - runs/params.json:
            - ${item}.seed
            - ${item}.data.train
            - ${item}.view.frames
            - ${item}.cot
      deps:
        - runs/sources/03_cot_generation.txt
        - runs/${item}/data/shapes
      outs:
        - runs/${item}/cot: {persist: true}
        - reports/${item}/03_cot_generation.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/cot.json: {persist: true, cache: false}
        - reports/${item}/cot.json: {persist: true, cache: false}

  sft:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline sft ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING]
        - runs/params.json:
            - ${item}.seed
            - ${item}.data.train
            - ${item}.view
            - ${item}.base
            - ${item}.sft
      deps:
        - runs/sources/04_sft.txt
        - runs/${item}/data/shapes
        - runs/${item}/base
        - runs/${item}/cot
      outs:
        - runs/${item}/sft: {persist: true}
        - reports/${item}/04_sft.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/sft.json: {persist: true, cache: false}
        - reports/${item}/plots/sft.png: {persist: true, cache: false}
      metrics:
        - reports/${item}/sft.json: {persist: true, cache: false}
      plots:
        - reports/${item}/plots/sft.csv: {persist: true, cache: false, x: step, y: loss}

  grpo:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline grpo ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING]
        - runs/params.json:
            - ${item}.seed
            - ${item}.data.train
            - ${item}.data.val
            - ${item}.view
            - ${item}.grpo
      deps:
        - runs/sources/05_grpo.txt
        - runs/${item}/data/shapes
        - runs/${item}/cot
        - runs/${item}/sft
      outs:
        - runs/${item}/grpo: {persist: true}
        - reports/${item}/05_grpo.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/grpo.json: {persist: true, cache: false}
        - reports/${item}/plots/grpo.png: {persist: true, cache: false}
      metrics:
        - reports/${item}/grpo.json: {persist: true, cache: false}
      plots:
        - reports/${item}/plots/grpo.csv: {persist: true, cache: false, x: step, y: reward}

  episodes:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline episodes ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json:
            - ${item}.seed
            - ${item}.data
            - ${item}.view
            - ${item}.base
            - ${item}.cot
            - ${item}.sft
            - ${item}.grpo
            - ${item}.eval
            - ${item}.ablations
      deps:
        - runs/sources/06_episodes.txt
        - runs/${item}/data/shapes
        - runs/${item}/base
        - runs/${item}/cot
        - runs/${item}/sft
        - runs/${item}/grpo
      outs:
        - runs/${item}/episodes: {persist: true}
        - reports/${item}/06_episodes.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/episodes.json: {persist: true, cache: false}
        - reports/${item}/episodes.json: {persist: true, cache: false}
        - reports/${item}/plots/episodes.png: {persist: true, cache: false}

  eval:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline eval ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRACKING, SCORING]
        - runs/params.json:
            - ${item}.data.test
            - ${item}.eval
      deps:
        - runs/sources/07_eval.txt
        - runs/${item}/data/shapes
        - runs/${item}/grpo
      outs:
        - runs/${item}/eval: {persist: true}
        - reports/${item}/07_eval.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/eval.json: {persist: true, cache: false}
        - reports/${item}/traces: {persist: true, cache: false}
        - reports/${item}/benchmarks.json: {persist: true, cache: false}
        - reports/${item}/eval_by_kind.json: {persist: true, cache: false}
        - reports/${item}/expressions.csv: {persist: true, cache: false}
      metrics:
        - reports/${item}/eval.json: {persist: true, cache: false}

  ablations:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline ablations ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json:
            - ${item}.seed
            - ${item}.data
            - ${item}.view
            - ${item}.base
            - ${item}.cot
            - ${item}.sft
            - ${item}.grpo
            - ${item}.eval
            - ${item}.ablations
      deps:
        - runs/sources/08_ablations.txt
        - runs/${item}/data/shapes
        - runs/${item}/base
        - runs/${item}/cot
        - runs/${item}/sft
        - runs/${item}/grpo
      outs:
        - runs/${item}/ablations: {persist: true}
        - reports/${item}/08_ablations.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/ablations.json: {persist: true, cache: false}
        - reports/${item}/ablations.json: {persist: true, cache: false}
        - reports/${item}/plots/ablations.png: {persist: true, cache: false}

  cold_starts:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline cold_starts ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json:
            - ${item}.seed
            - ${item}.data
            - ${item}.view
            - ${item}.base
            - ${item}.cot
            - ${item}.sft
            - ${item}.grpo
            - ${item}.eval
            - ${item}.ablations
      deps:
        - runs/sources/09_cold_starts.txt
        - runs/${item}/data/shapes
        - runs/${item}/base
        - runs/${item}/cot
        - runs/${item}/sft
        - runs/${item}/grpo
      outs:
        - runs/${item}/cold_starts: {persist: true}
        - reports/${item}/09_cold_starts.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/cold_starts.json: {persist: true, cache: false}
        - reports/${item}/cold_starts.json: {persist: true, cache: false}
        - reports/${item}/plots/cold_starts.png: {persist: true, cache: false}

  # A profile need not have the sections that these stages read, and DVC cannot watch one that is
  # missing. So they watch the whole profile, and redo their work only if `meta.settings` change.
  agent:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline agent ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRACKING, SCORING]
        - runs/params.json: ["${item}"]
      meta: {settings: [agent, data.test, view, eval]}
      deps:
        - runs/sources/10_agent_rvos.txt
        - runs/${item}/data/shapes
        - runs/${item}/grpo
      outs:
        - runs/${item}/agent: {persist: true}
        - reports/${item}/10_agent_rvos.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/agent.json: {persist: true, cache: false}
        - reports/${item}/agent_ablations.json: {persist: true, cache: false}

  qa_base:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline qa_base ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING]
        - runs/params.json: ["${item}"]
      meta: {settings: [qa.view, qa.base, seed]}
      deps:
        - runs/sources/11_qa_base.txt
        - runs/${item}/base
      outs:
        - runs/${item}/qa_base: {persist: true}
        - runs/${item}/qa_data: {persist: true}
        - reports/${item}/11_qa_base.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/qa_base.json: {persist: true, cache: false}

  videorft:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline videorft ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json: ["${item}"]
      meta: {settings: [videorft, qa.view, qa.data, qa.base, qa.taught, qa.test_frames, qa.test_batch, seed]}
      deps:
        - runs/sources/12_videorft.txt
        - runs/${item}/qa_data
        - runs/${item}/qa_base
      outs:
        - runs/${item}/videorft: {persist: true}
        - reports/${item}/12_videorft.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/videorft.json: {persist: true, cache: false}
        - reports/${item}/videorft_ablations.json: {persist: true, cache: false}

  video_thinker:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline video_thinker ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json: ["${item}"]
      meta: {settings: [video_thinker, qa.view, qa.data, qa.base, qa.taught, qa.test_frames, qa.test_batch, seed]}
      deps:
        - runs/sources/13_video_thinker.txt
        - runs/${item}/qa_data
        - runs/${item}/qa_base
      outs:
        - runs/${item}/video_thinker: {persist: true}
        - reports/${item}/13_video_thinker.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/video_thinker.json: {persist: true, cache: false}
        - reports/${item}/video_thinker_ablations.json: {persist: true, cache: false}

  sdrl:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline sdrl ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json: ["${item}"]
      meta: {settings: [sdrl, qa.view, qa.data, qa.base, qa.test_frames, qa.test_batch, seed]}
      deps:
        - runs/sources/14_sdrl.txt
        - runs/${item}/qa_data
        - runs/${item}/qa_base
      outs:
        - runs/${item}/sdrl: {persist: true}
        - reports/${item}/14_sdrl.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/sdrl.json: {persist: true, cache: false}
        - reports/${item}/sdrl_ablations.json: {persist: true, cache: false}

  transfer:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline transfer ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json: ["${item}"]
      meta: {settings: [transfer, videorft, video_thinker, sdrl, seed, data, view, grpo, eval, ablations.expressions]}
      deps:
        - runs/sources/15_side_by_side.txt
        - runs/${item}/data/shapes
        - runs/${item}/cot
        - runs/${item}/sft
        - runs/${item}/videorft
        - runs/${item}/video_thinker
        - runs/${item}/sdrl
      outs:
        - runs/${item}/transfer: {persist: true}
        - reports/${item}/15_side_by_side.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/transfer.json: {persist: true, cache: false}
        - reports/${item}/recipes.json: {persist: true, cache: false}
        - reports/${item}/transfer_ablations.json: {persist: true, cache: false}

  combined:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline combined ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json: ["${item}"]
      meta: {settings: [videorft, video_thinker, sdrl, qa.view, qa.data, qa.base, qa.taught, qa.test_frames, qa.test_batch, seed]}
      deps:
        - runs/sources/16_combined.txt
        - runs/${item}/qa_data
        - runs/${item}/qa_base
        - runs/${item}/videorft
        - runs/${item}/video_thinker
      outs:
        - runs/${item}/combined: {persist: true}
        - reports/${item}/16_combined.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/combined.json: {persist: true, cache: false}
        - reports/${item}/combined_ablations.json: {persist: true, cache: false}

  tracks:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline tracks ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json: ["${item}"]
      meta: {settings: [tracks, seed]}
      deps:
        - runs/sources/17_tracks.txt
        - rcot/data/events/wording.yaml
        - rcot/data/events/words.yaml
        - rcot/data/events/sentences.yaml
      outs:
        - runs/${item}/tracks: {persist: true}
        - reports/${item}/17_tracks.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/tracks.json: {persist: true, cache: false}
        - reports/${item}/tracks.json: {persist: true, cache: false}

  cues:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline cues ${item}
      params:
        - rcot/runtime/areas.py: [DATA, TRAINING, TRACKING, SCORING]
        - runs/params.json: ["${item}"]
      meta: {settings: [cues, seed]}
      deps:
        - runs/sources/18_cues.txt
      outs:
        - runs/${item}/cues: {persist: true}
        - reports/${item}/18_cues.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/cues.json: {persist: true, cache: false}
        - reports/${item}/cues.json: {persist: true, cache: false}
